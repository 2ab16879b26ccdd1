#pragma once

#include <array>

#include "methods/trees/split/histogram.hpp"

namespace shoal::trees {

struct Split {
    Index column = -1;  ///< -1: none was found

    /// The decrease in the RSS, or in the weighted impurity, in the frame's fixed-point weights.
    double gain = 0;
    double threshold = 0;
    double score = 0;  ///< The merit, which is comparable only between splits of one node
    bool missing_left = false;
    std::vector<std::uint8_t> subset;  ///< For a category: a set bit for each level that goes left

    /// The sums of the bins that go left, and of those that go right. Only
    /// `SplitFinder::consider_all` sets them, and only for a regression.
    using Sides = std::array<std::array<Index, 3>, 2>;
    Sides sides{};

    bool found() const { return column >= 0; }
    bool sends_left(const ColumnBins& bins, Index code) const;
};

/// Finds a node's best split among the histograms that it is given. Of tied splits, the first wins.
/// Missing values and levels that do not occur in the node are sent to the heavier child.
class SplitFinder {
public:
    SplitFinder(const Rules& rules, const BinLayout& layout, const Scale& scale);

    /// `filled` lists the codes whose bins are not empty, rising.
    void consider(Index column, const Index* bins, std::span<const std::uint32_t> filled);

    /// Considers several columns. The histogram of `columns[i]` begins at `bins + starts[i]`.
    void consider_all(std::span<const Index> columns, const Index* starts, const Index* bins);

    Split best() const;

private:
    /// Tries sending each prefix of `order` left, up to the length `longest`, together with the bin
    /// `also_left` unless that is null. Returns the length of the best prefix if it beats all
    /// splits so far, and else 0.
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

/// Partitions the node's samples on this rank between its two children, keeping their order. The
/// children have this rank's range of y, and no totals yet.
std::pair<Node, Node> apply_split(const Frame& frame, const Rules& rules, const Split& split,
                                  Samples samples, const Node& node);

/// The two halves of `apply_split`. The first returns how many samples go left.
Index partition_samples(const Frame& frame, const Rules& rules, const Split& split, Samples samples,
                        Range range);
std::pair<Node, Node> children_of(const Rules& rules, Samples samples, const Node& node,
                                  Index left);

}  // namespace shoal::trees
