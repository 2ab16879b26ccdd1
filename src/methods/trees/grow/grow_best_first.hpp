#pragma once

#include <map>
#include <set>

#include "methods/trees/grow/draft.hpp"
#include "methods/trees/grow/histogram_counter.hpp"

namespace shoal::trees {

/// Grows one tree of few leaves on the sharded rows, always splitting the leaf that gains most.
/// Each rank gets the summed histograms of its share of the columns, and searches only those.
///
/// A split costs about three collectives. So with several ranks, all leaves that are likely to be
/// split are expanded ahead of their turn, in one round of messages. That changes the time and
/// never the tree.
class BestFirstGrower {
public:
    /// The samples of the previous boosting tree, in that tree's order and with their y at that
    /// time. Each y has since dropped by its leaf's step. That tree's leaf histograms then give the
    /// new root's, with no pass over the codes.
    struct PreviousTree {
        BareSamples samples;
        std::span<const std::uint32_t> leaf_of_row;  ///< The number of leaves, for a row in no leaf
        Vector steps;                                ///< For each leaf. Empty before the first tree
    };

    /// The leaves' histograms are kept as far as `spare_bytes` allows. In a regression, a larger
    /// child's are then found by subtracting its sibling's from its parent's.
    BestFirstGrower(const CodedTable& shard, Index spare_bytes, bool uses_all_columns = true);

    /// Limits the next trees to these columns, which are in rising order. Only for a grower that
    /// was constructed without `uses_all_columns`.
    void use_columns(std::vector<Index> columns) { columns_ = std::move(columns); }

    /// Collective. Afterwards each of `leaves()` owns a run of the samples. `previous_tree` only
    /// saves time, and never changes the tree.
    Draft grow(const Rules& rules, BareSamples samples, Index count, Index most_leaves,
               bool keeps_inner, const PreviousTree* previous_tree = nullptr);
    const std::vector<Node>& leaves() const { return leaves_; }

    /// Whether the histograms' sums are at most 8 bits coarser than a node's totals, as in a large
    /// regression with equal weights. Only then is a `PreviousTree` of use.
    bool has_fine_sums(const Rules& rules) const;

    /// Rounds a leaf's step to whole fixed-point units of its histograms, so that nearly all its
    /// rows shift by the same amount when this tree becomes the `PreviousTree`.
    double in_whole_units(const Node& leaf, double step) const;

private:
    struct Candidate {
        Node node;
        Split split;
        Histograms histograms;
        std::vector<Candidate> children;  // two, once it has been expanded
    };

    /// The leaves of the growing tree, in the order of their making, and by their gain.
    struct OpenLeaves {
        using Ranking = std::set<std::pair<double, Index>>;  // minus the gain, and the number

        std::map<Index, Candidate> by_number;
        Ranking splittable;
        Ranking unexpanded;  // those of `splittable` that have no children yet
        Index made = 0;

        Index size() const { return std::ssize(by_number); }
        void add(Candidate leaf);
        Candidate take_best();
    };

    Histograms carry_histograms(const Rules& rules, BareSamples samples, const Node& root,
                                const PreviousTree& previous_tree);
    void choose_splits(const Rules& rules, std::span<Candidate* const> candidates) const;

    std::vector<Candidate*> take_likely_splits(OpenLeaves& open, Index splits_left) const;
    void make_children(const Rules& rules, BareSamples samples,
                       std::span<Candidate* const> parents) const;
    void examine_children(const Rules& rules, std::span<Candidate* const> parents);

    const CodedTable& shard_;
    Index spare_bytes_;
    bool uses_all_columns_;
    Index histogram_bytes_ = 0;  // one node's histograms, on the rank with the most
    Frame frame_;
    std::vector<Index> columns_;                 // those that the next tree may split on
    std::unique_ptr<HistogramCounter> counter_;  // made for the first tree, whose rules it needs

    // What is kept of the tree that was grown last.
    std::optional<double> least_gain_;  // the smallest gain among its splits
    Scale root_scale_;
    std::vector<Node> leaves_;
    std::vector<Histograms> leaf_histograms_;
};

}  // namespace shoal::trees
