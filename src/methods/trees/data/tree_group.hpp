#pragma once

#include "methods/trees/data/frame.hpp"
#include "parallel/node_memory.hpp"

namespace shoal::trees {

/// The ranks that grow some of a forest's trees together, and their copy of the coded rows. Each
/// member of a group holds the rows of a run of the table's ranks, which are those rows' owners.
///
/// One group of all ranks needs no copy.
class TreeGroup {
public:
    /// Collective over the table's ranks, and so is the destructor. With `shares_all_rows`, each
    /// machine has one copy of all rows, in place of a copy of each member's on that member.
    TreeGroup(const CodedTable& coded, Index groups, bool shares_all_rows);

    /// Of a machine's copy.
    static Index shared_bytes(const CodedTable& coded);
    /// Of the copy of a member of one of so many groups, with what it takes to fill it.
    static Index member_bytes(const CodedTable& coded, Index groups);

    /// The most that such a member works on.
    static Index member_rows(const Table& table, Index groups);

    const Team& team() const { return team_; }
    const Shard& shard() const { return shard_; }

    /// The trees of a batch that a group grows; by default this one.
    Range trees_of(Index batch_trees, std::optional<Index> group = {}) const;
    Index groups() const { return groups_; }

    /// The owners whose rows this rank holds.
    Range owners() const;
    /// An owner's rows, by their numbers among all that are kept.
    Range rows_of(Index owner) const { return {row_starts_[owner], row_starts_[owner + 1]}; }
    Index most_rows_of_an_owner() const;
    /// The rank of the table that holds this rank's own rows for a group.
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
    std::vector<Index> row_starts_;  // of each owner, and then the end
    Shard shard_;
    std::optional<NodeMemory> node_copy_;
    Buffer<std::byte> own_copy_;
};

}  // namespace shoal::trees
