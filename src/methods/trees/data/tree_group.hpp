#pragma once

#include "methods/trees/data/frame.hpp"
#include "parallel/node_memory.hpp"

namespace shoal::trees {

/// The ranks that grow some of a forest's trees together, and their copy of the coded rows. A row's
/// owner is the rank that has it in the `CodedTable`. Each member of a group works on the rows of a
/// run of owners, so that every group covers all rows.
///
/// A single group of all ranks needs no copy, unless it is to share all rows.
class TreeGroup {
public:
    /// Collective over the table's ranks, and so is the destructor. With `shares_all_rows`, each
    /// machine keeps one copy of all rows in shared memory. Otherwise each member keeps a private
    /// copy of the rows that it works on.
    TreeGroup(const CodedTable& coded, Index groups, bool shares_all_rows);

    /// The size of a machine's shared copy of all rows.
    static Index shared_bytes(const CodedTable& coded);
    /// The size of a member's private copy, with the buffer that receives it, if there are `groups`
    /// groups.
    static Index member_bytes(const CodedTable& coded, Index groups);

    /// The most rows that a member works on, if there are `groups` groups.
    static Index member_rows(const Table& table, Index groups);

    const Team& team() const { return team_; }
    const Shard& shard() const { return shard_; }

    /// Which trees of a batch a group grows. The default is this rank's group.
    Range trees_of(Index batch_trees, std::optional<Index> group = {}) const;
    Index groups() const { return groups_; }

    /// The owners whose rows this rank holds.
    Range owners() const;
    /// An owner's rows, by their numbers among all that are kept.
    Range rows_of(Index owner) const { return {row_starts_[owner], row_starts_[owner + 1]}; }
    Index most_rows_of_an_owner() const;
    /// The member of `group` that works on the rows that this rank owns, as a rank of the table's
    /// communicator.
    int holder_in(Index group) const;

private:
    /// An array with an entry for each row: this rank's own part, and the place of the copy.
    struct RowArray {
        const std::byte* own;
        std::byte* copy;
        Index entry_bytes;
    };

    std::vector<RowArray> lay_out_copy(std::byte* memory);
    void share_on_nodes();
    void deal_rows();

    const CodedTable& coded_;
    const Communicator& world_;
    Index groups_;
    Team team_;
    std::vector<Index> row_starts_;  // each owner's first row, and then the total
    Shard shard_;
    std::optional<NodeMemory> node_copy_;
    Buffer<std::byte> own_copy_;
};

}  // namespace shoal::trees
