#pragma once

#include "shoal/io/result_file.hpp"

namespace shoal {

/// Which rows of a per-row array a rank gets.
struct RowShares {
    Index given_total = -1;  ///< The rows that all ranks gave in memory, if they gave any
    Range given;             ///< This rank's among those

    /// The rows that the rank gave, if the array has an entry for each, and else an even share.
    Range of(const Communicator& ranks, Index total) const {
        return total == given_total ? given : ranks.share_of(total);
    }
};

/// A result that stays in memory. Every rank has all of it, except for the per-row arrays, of which
/// each has a share. Paths have no leading slash.
class MemoryResult final : public ResultSink {
public:
    /// One per-row array.
    struct RowArray {
        std::string group;
        RowOutput output;
        Index total = 0;
        Range rows;
        Array mine;
    };

    MemoryResult(Communicator ranks, RowShares shares)
        : ranks_(std::move(ranks)), shares_(shares) {}

    /// A result file, as a result of this process alone. Of each per-row array it has the share
    /// that it would have among `ranks`.
    static std::shared_ptr<MemoryResult> read(const std::string& file, const Communicator& ranks,
                                              RowShares shares);

    /// The same of this result.
    std::shared_ptr<MemoryResult> detached() const;

    void write(const std::string& group, const Record& record) override;
    void write_rows(const std::string& group, const Table& table,
                    const std::vector<RowMap>& maps) override;
    void commit() override {}

    std::vector<std::string> paths() const;
    Record run() const { return whole_.group("run"); }

    /// Null, if there is no such array.
    const Array* find(const std::string& path) const;
    const RowArray* find_rows(const std::string& path) const;

    /// What `read_result` gives of a file.
    StoredResult stored() const;

    /// Collective. Writes a result file with `writers`, which are all ranks or each one by itself.
    void save(const Communicator& writers, const std::string& path) const;

private:
    Communicator ranks_;
    RowShares shares_;
    Record whole_;
    std::map<std::string, RowArray> rows_;
};

}  // namespace shoal
