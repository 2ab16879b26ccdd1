#pragma once

#include <bit>
#include <cmath>

#include "methods/trees/model/tree.hpp"

namespace shoal::test {

/// SHAP values of one tree by their definition: a sum over all coalitions of the players.
class ShapReference {
public:
    /// `players` has the player of each column. `answer` gives what a leaf's `value` stands for.
    ShapReference(trees::Tree tree, std::vector<Index> players,
                  std::function<double(double)> answer)
        : tree_(std::move(tree)),
          players_(std::move(players)),
          answer_(std::move(answer)),
          weights_(tree_.size()) {}

    /// Returns the row's leaf.
    Index add_background(std::span<const double> row, double weight) {
        Index node = 0;
        for (; tree_.feature[node] >= 0; node = next(node, row)) weights_[node] += weight;
        weights_[node] += weight;
        return node;
    }

    double worth(std::span<const double> row, unsigned coalition, Index node = 0) const {
        if (tree_.feature[node] < 0) return answer_(tree_.value[node]);
        if ((coalition >> players_[tree_.feature[node]] & 1) != 0)
            return worth(row, coalition, next(node, row));
        double mean = 0;
        for (const Index child : {tree_.child[node], tree_.child[node] + 1}) {
            const double share = weights_[node] > 0 ? weights_[child] / weights_[node]
                                                    : leaves_below(child) / leaves_below(node);
            mean += share * worth(row, coalition, child);
        }
        return mean;
    }

    Vector values(std::span<const double> row) const {
        const Index count = 1 + std::ranges::max(players_);
        Vector worths(1U << count);
        for (unsigned coalition = 0; coalition < worths.size(); ++coalition)
            worths[coalition] = worth(row, coalition);
        Vector values(count);
        for (unsigned coalition = 0; coalition + 1 < worths.size(); ++coalition) {
            const int size = std::popcount(coalition);
            const double weight = std::tgamma(size + 1) *
                                  std::tgamma(static_cast<double>(count - size)) /
                                  std::tgamma(static_cast<double>(count + 1));
            for (Index j = 0; j < count; ++j)
                values[j] += weight * (worths[coalition | 1U << j] - worths[coalition]);
        }
        return values;
    }

private:
    Index next(Index node, std::span<const double> row) const {
        const bool left =
            tree_.goes_left(tree_.flags[node], tree_.value[node], row[tree_.feature[node]]);
        return tree_.child[node] + (left ? 0 : 1);
    }

    double leaves_below(Index node) const {
        if (tree_.feature[node] < 0) return 1;
        return leaves_below(tree_.child[node]) + leaves_below(tree_.child[node] + 1);
    }

    trees::Tree tree_;
    std::vector<Index> players_;
    std::function<double(double)> answer_;
    Vector weights_;
};

}  // namespace shoal::test
