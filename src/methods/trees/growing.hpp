#pragma once

#include "methods/trees/draft.hpp"

// Two ways to grow the same trees. `BestFirstGrower` is a third.

namespace shoal::trees {

/// Which rows a tree gets, and its random columns.
struct Bag {
    Random random;
    bool bootstrap = false;

    /// Collective. A bootstrap sample that is not empty, as in a tiny table one could be.
    static Bag drawn_from(const Random& random, const CodedTable& shard);

    /// How often the tree draws a row, by the row's number among all that are kept.
    std::uint32_t draws(Index row) const;

    std::uint64_t root_key() const { return random.bits(-1); }

    /// The frame's rows that are drawn and have weight. Its first has the number `first_row`.
    std::vector<Sample> samples(const Frame& frame, std::span<const double> y,
                                Index first_row) const;
};

/// Collective. The ranks and their threads each grow whole trees on all rows. Every rank gets all.
std::vector<GrownTree> grow_replicated(const Team& team, const ReplicatedTable& table,
                                       const Rules& rules, std::span<const Bag> bags);

/// Collective. The ranks grow the top levels of all the trees together, from summed histograms. A
/// node with under a quarter of one rank's share of the rows is then sent to one rank, which
/// finishes it.
std::vector<GrownTree> grow_sharded(const CodedTable& shard, const Rules& rules,
                                    std::span<const Bag> bags);

/// Collective. The same, but each rank gets only its share of the trees, unfinished.
std::vector<Draft> grow_drafts(const CodedTable& shard, const Rules& rules,
                               std::span<const Bag> bags, bool keeps_inner);

/// What a rank needs for the samples of one tree.
constexpr Index bag_bytes(Index rows) {
    return 2 * rows * Index{sizeof(Sample)};
}

}  // namespace shoal::trees
