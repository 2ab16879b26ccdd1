#pragma once

#include "io/input/widened_read.hpp"

namespace shoal {

/// A source with the columns of a second table after its own.
class JoinedSource final : public Source {
public:
    /// Gives the named fields of the joined table for some rows, each in its type.
    using ReadAdded = std::function<std::vector<Array>(const SourceLayout& layout, Range rows,
                                                       std::span<const Index> fields)>;
    using Fetch = std::function<void(const Communicator&, Range)>;

    JoinedSource(SourceLayout layout, std::shared_ptr<const Source> left, ReadAdded read_added,
                 Fetch fetch_added, Index added_bytes)
        : Source(std::move(layout)),
          left_(std::move(left)),
          read_added_(std::move(read_added)),
          fetch_added_(std::move(fetch_added)),
          added_bytes_(added_bytes) {}

    std::vector<Array> read(const ReadRequest& request) const override;
    const void* matrix_in_place(Range rows, std::span<const Index> fields,
                                Precision precision) const override {
        return inner_matrix_in_place(*left_, rows, fields, precision);
    }
    void fetch(const Communicator& ranks, Range rows) const override {
        left_->fetch(ranks, rows);
        fetch_added_(ranks, rows);
    }
    std::string place(Index row) const override { return left_->place(row); }
    Index cache_bytes() const override { return left_->cache_bytes() + added_bytes_; }

private:
    std::shared_ptr<const Source> left_;
    ReadAdded read_added_;
    Fetch fetch_added_;
    Index added_bytes_;
};

}  // namespace shoal
