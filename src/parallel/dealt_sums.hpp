#pragma once

#include <optional>

#include "parallel/node_memory.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal {

/// `Communicator::sum_and_deal` for sums that are made again and again, such as the histograms of
/// boosting. Where a node has several ranks, they add theirs up in shared memory first, so that the
/// network carries a node's sums and not each rank's.
class DealtSums {
public:
    /// Collective, and so is the destructor. Rank r never gets more than `most[r]` sums.
    DealtSums(Communicator ranks, std::span<const Index> most, Index spare_bytes);

    /// The memory needed on each rank, where `sums` is the total over all ranks.
    static Index bytes_for(Index sums) { return 4 * 8 * sums; }

    /// Begins a round in which rank r gets `lengths[r]` sums.
    void begin(std::vector<Index> lengths);
    /// Where this rank writes its contribution to the sums that `rank` gets.
    Index* terms_for(int rank) const;
    /// Whether the terms for each rank follow those for the rank before it.
    bool is_contiguous() const { return !memory_; }
    /// Collective. Ends the round, and writes this rank's sums to `mine`.
    void finish(std::span<Index> mine);

private:
    /// The shared-memory slot where this node's rank `from` writes its terms for `rank`.
    Index* slot(int rank, int from) const;
    void sum_on_node(int rank, Index* sums) const;
    void swap_with_other_rank(std::span<Index> mine) const;

    Communicator ranks_;
    std::vector<Index> lengths_;
    std::vector<Index> starts_;  // of each rank's terms, in `terms_` or among the slots
    Buffer<Index> terms_;

    // Used only if the sums go through shared memory.
    std::optional<NodeMemory> memory_;
    int node_rank_ = 0;
    int node_size_ = 1;
    std::vector<int> senders_;  // on each node, the rank that sums this rank's terms
    Index round_ = 0;
};

}  // namespace shoal
