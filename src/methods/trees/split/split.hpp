#pragma once

#include <array>

#include "methods/trees/split/histogram.hpp"

namespace shoal::trees {

struct Split {
    Index column = -1;  ///< -1: none was found

    /// What it takes off the RSS, or off the weighted impurity, in the frame's fixed-point weights.
    double gain = 0;
    double threshold = 0;
    double score = 0;  ///< What the finder compared: it orders the splits of one node
    bool missing_left = false;
    std::vector<std::uint8_t> subset;  ///< Of a category: a bit for each level that goes left

    /// From `SplitFinder::consider_all` on a regression: the counters of a bin, summed over the
    /// left side and over the right.
    using Sides = std::array<std::array<Index, 3>, 2>;
    Sides sides{};

    bool found() const { return column >= 0; }
    bool sends_left(const ColumnBins& bins, Index code) const;
};

/// Finds a node's best split among the histograms that it is shown. The first of equals wins. Where
/// the node has no missing value, or no row of some level, those go with the heavier side.
class SplitFinder {
public:
    SplitFinder(const Rules& rules, const BinLayout& layout, const Scale& scale);

    /// `filled` lists the codes whose bins are not empty, rising.
    void consider(Index column, const Index* bins, std::span<const std::uint32_t> filled);

    /// Whole histograms, at `bins + starts[i]`.
    void consider_all(std::span<const Index> columns, const Index* starts, const Index* bins);

    Split best() const;

private:
    /// Tries each way to send a first part of `order` left, with the bin `also_left` if there is
    /// one. Returns the length of the part that beats all splits so far, or 0.
    Index scan(const Index* bins, std::span<const std::uint32_t> order, const Index* also_left,
               Index longest);
    void sum_sides(const Index* bins);
    void consider_numbers(Index column, const Index* bins, std::span<const std::uint32_t> filled);
    void consider_levels(Index column, const Index* bins, std::span<const std::uint32_t> filled);
    void consider_groups(Index column, const Index* bins, std::span<const std::uint32_t> filled);
    void keep_subset(Index column, std::span<const std::uint32_t> order, Index length);
    double weight_of(const Index* bin) const;
    double unsplit_score() const;

    const Rules& rules_;
    const BinLayout& layout_;
    int exponent_;
    kernels::CutRules cuts_;
    double ridge_cost_ = 0;
    double score_ = -std::numeric_limits<double>::infinity();
    bool left_is_heavier_ = false;
    Split best_;
    Index last_left_ = 0;
    Index first_right_ = 0;
};

/// The best split of a node whose samples are all on this rank. Columns are drawn until one can
/// split.
Split find_split(const Frame& frame, const Rules& rules, Samples samples, Node& node);

/// Sorts the node's samples on this rank into its two children, keeping their order. The children
/// have this rank's range of y, and no totals yet.
std::pair<Node, Node> apply_split(const Frame& frame, const Rules& rules, const Split& split,
                                  Samples samples, const Node& node);

}  // namespace shoal::trees
