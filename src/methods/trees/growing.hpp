#pragma once

#include "methods/trees/draft.hpp"

// Three ways to grow the same trees.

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

/// Grows one tree of few leaves on the sharded rows, always splitting the leaf that gains most.
/// Each rank gets the summed histograms of its share of the columns, and searches only those.
class BestFirstGrower {
public:
    /// Histograms are kept, within `spare_bytes`, so that a larger child's is its parent's less its
    /// sibling's.
    BestFirstGrower(const CodedTable& shard, Index spare_bytes);

    /// Collective. Afterwards each leaf owns a run of the samples.
    Draft grow(const Rules& rules, BareSamples samples, Index count, Index most_leaves,
               bool keeps_inner);
    const std::vector<Node>& leaves() const { return leaves_; }

private:
    struct Candidate {
        Node node;
        Split split;
        std::vector<Index> histograms;  // of this rank's columns
        bool has_histograms = false;
    };

    void sum_histograms(const Rules& rules, Samples samples, Candidate& candidate);
    void choose_splits(const Rules& rules, std::span<Candidate* const> candidates) const;
    void measure(const Rules& rules, Samples samples, const Candidate& parent, Node& left,
                 Node& right) const;
    void examine(const Rules& rules, Samples samples, Candidate& parent, Candidate& left,
                 Candidate& right);

    const CodedTable& shard_;
    Index spare_bytes_;
    Index histogram_bytes_ = 0;  // at most, for a node on any rank
    Frame frame_;
    Buffer<std::uint8_t> codes_by_rows_;
    std::vector<Index> all_columns_;
    std::span<const Index> own_columns_;
    std::vector<std::vector<Index>> spent_;
    std::vector<Node> leaves_;
};

/// What a rank needs for the samples of one tree.
constexpr Index bag_bytes(Index rows) {
    return 2 * rows * Index{sizeof(Sample)};
}

}  // namespace shoal::trees
