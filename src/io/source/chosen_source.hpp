#pragma once

#include "io/source/source.hpp"
#include "shoal/table/partition.hpp"

namespace shoal {

/// A subset of the rows of another source, which must outlive it. It serves only `single_fields`,
/// and a rank can read only its own rows of the subset's partition.
class ChosenSource final : public Source {
public:
    /// Collective. Each rank gives some rows of `whole` in rising order. They are joined in rank
    /// order.
    static std::unique_ptr<ChosenSource> of(const Team& team, const Source& whole,
                                            const std::vector<Index>& rows);

    ChosenSource(SourceLayout layout, const Source& whole, Index first, std::vector<Index> rows)
        : Source(std::move(layout)), whole_(whole), first_(first), rows_(std::move(rows)) {}

    std::vector<Array> read(const ReadRequest& request) const override;
    std::string place(Index row) const override { return whole_.place(rows_[row - first_]); }
    Index cache_bytes() const override { return whole_.cache_bytes(); }

private:
    const Source& whole_;
    Index first_;
    std::vector<Index> rows_;
};

}  // namespace shoal
