#pragma once

#include "methods/trees/training.hpp"

namespace shoal::trees {

/// Takes each rank's rows through the trees that did not draw them, tree after tree, and keeps
/// their votes.
class OutOfBag {
public:
    /// With `permutes`, it also measures how much each tree needs each column.
    OutOfBag(const CodedTable& coded, Index trees, bool permutes);

    /// Collective.
    void add(const Walker& walker, const Bag& bag);

    /// The error after each tree, over the rows that were out of some bag by then.
    const Vector& curve() const { return curve_; }

    /// The mean rise of a tree's out-of-bag error when a column's values are those of other rows.
    Vector permutation_importance() const;

    /// NaN for a row that every tree drew.
    Vector take_predictions();

private:
    double loss_of(Index row, const double* sums, double total) const;
    double leaf_loss(const Walker& walker, Index row, Index leaf) const;
    void add_permuted(const Walker& walker, const Bag& bag, std::span<const std::uint32_t> rows,
                      const std::int32_t* leaves, Partial rises) const;

    const CodedTable& coded_;
    CodedRows rows_;
    Index classes_;
    Index width_;
    double share_;
    bool permutes_;
    Vector sums_;                      // rows x width, times `share_`
    std::vector<std::int32_t> votes_;  // for each row
    Vector losses_;                    // the same
    Vector curve_;
    Vector rises_;
};

}  // namespace shoal::trees
