#pragma once

#include "methods/trees/grow/draft.hpp"
#include "parallel/dealt_sums.hpp"

namespace shoal::trees {

/// Grows one tree of few leaves on the sharded rows, always splitting the leaf that gains most.
/// Each rank gets the summed histograms of its share of the columns, and searches only those.
///
/// A split costs three collectives. So several ranks work out the children of all the leaves that
/// are likely to be split in one go, ahead of their turn. That changes the time and never the tree.
class BestFirstGrower {
public:
    /// The samples as the last tree left them. The y of each has since dropped by its leaf's step.
    /// That tree's histograms then give the new root's, with no pass over the codes.
    struct PreviousTree {
        BareSamples samples;
        std::span<const std::uint32_t> leaf_of_row;  ///< The count of leaves, for a row in none
        Vector steps;                                ///< Empty before the first tree
    };

    /// Histograms are kept, within `spare_bytes`, so that a larger child's is its parent's less its
    /// sibling's.
    BestFirstGrower(const CodedTable& shard, Index spare_bytes, bool uses_all_columns = true);

    /// Limits the next trees to these columns, in rising order, unless it uses all.
    void use_columns(std::vector<Index> columns);

    /// Collective. Afterwards each leaf owns a run of the samples. A precedent changes only the
    /// time that it takes.
    Draft grow(const Rules& rules, BareSamples samples, Index count, Index most_leaves,
               bool keeps_inner, const PreviousTree* previous_tree = nullptr);
    const std::vector<Node>& leaves() const { return leaves_; }

    /// Whether the sums in the histograms are nearly as fine as a node's own, as in a large table
    /// with equal weights. Only then is a precedent of use.
    bool has_fine_sums(const Rules& rules) const;

    /// Rounds a step of a precedent to whole units of its leaf's histograms.
    double in_whole_units(const Node& leaf, double step) const;

private:
    /// Of this rank's columns, summed over all ranks' samples.
    using Histograms = std::optional<std::vector<Index>>;

    struct Candidate {
        Node node;
        Split split;
        Histograms histograms;
        std::vector<Candidate> children;  // two, once it has been expanded
    };

    /// Histograms that are to be summed over the ranks. `add` writes those of this rank's samples
    /// for some columns, which begin at `bins + starts[i]`.
    struct Request {
        BinLayout layout;
        std::function<void(const BinLayout& layout, std::span<const Index> columns,
                           const Index* starts, Index* bins)>
            add;
        Histograms* sums;
    };

    /// The places in `columns_` of a rank's share of all columns.
    Range columns_of(int rank) const;
    Request request_for(const Rules& rules, Samples samples, Candidate& candidate) const;
    void sum_over_ranks(const Rules& rules, std::span<const Request> requests);
    Histograms carry_histograms(const Rules& rules, BareSamples samples, const Node& root,
                                const PreviousTree& previous_tree);
    void choose_splits(const Rules& rules, std::span<Candidate* const> candidates) const;

    std::vector<Candidate*> likely_splits(std::vector<Candidate>& open, Candidate& best,
                                          Index splits_left) const;
    void make_children(const Rules& rules, Samples samples,
                       std::span<Candidate* const> parents) const;
    void examine_children(const Rules& rules, Samples samples, std::span<Candidate* const> parents);

    const CodedTable& shard_;
    Index spare_bytes_;
    Index histogram_bytes_ = 0;  // at most, for a node on any rank
    Frame frame_;
    Buffer<std::uint8_t> codes_by_rows_;
    std::vector<Index> columns_;  // in use
    std::span<const Index> own_columns_;
    std::vector<std::vector<Index>> spent_;
    Index most_at_once_ = 1;  // leaves that are expanded together
    std::optional<DealtSums> sums_;

    // Of the last tree.
    std::optional<double> least_gain_;  // among its splits
    Scale root_scale_;
    std::vector<Node> leaves_;
    std::vector<Histograms> leaf_histograms_;
};

}  // namespace shoal::trees
