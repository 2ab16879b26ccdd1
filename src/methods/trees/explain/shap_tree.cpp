#include "methods/trees/explain/shap_tree.hpp"

#include <map>
#include <utility>

#include "kernels/trees/shap.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal::trees {

using kernels::RowBits;
using kernels::shap_rows;

ShapTree::ShapTree(Tree tree, std::span<const Index> players, std::span<const Index> leaf_weights)
    : tree_(std::move(tree)), players_(tree_.size()), shares_(tree_.size(), 1) {
    struct Subtree {
        Index weight = 0;
        std::int32_t leaves = 1;
        std::int32_t depth = 0;
    };
    std::vector<Subtree> subtrees(tree_.size());
    std::map<Index, std::int32_t> numbers;
    for (Index node = tree_.size() - 1; node >= 0; --node) {  // children follow their parents
        subtrees[node].weight = leaf_weights[node];
        if (tree_.feature[node] < 0) continue;
        const Index player = players[tree_.feature[node]];
        const auto [entry, is_new] = numbers.try_emplace(player, std::ssize(own_players_));
        if (is_new) own_players_.push_back(player);
        players_[node] = entry->second;

        const Index left = tree_.child[node];
        const Subtree whole =
            subtrees[node] = {subtrees[left].weight + subtrees[left + 1].weight,
                              subtrees[left].leaves + subtrees[left + 1].leaves,
                              1 + std::max(subtrees[left].depth, subtrees[left + 1].depth)};
        const auto size_of = [&](const Subtree& part) {
            return static_cast<double>(whole.weight > 0 ? part.weight : part.leaves);
        };
        for (const Index child : {left, left + 1})
            shares_[child] = size_of(subtrees[child]) / size_of(whole);
    }
    depth_ = subtrees.front().depth;
    rule_ = gauss_legendre(ceil_div(std::min(depth_, std::ssize(own_players_)), 2));
}

double ShapTree::value_of(Index leaf, const Answer& answer) const {
    const double value = tree_.value[leaf];
    if (answer.classes == 0) return answer.scale * value;
    if (value < 0) return static_cast<Index>(-1 - value) == answer.of_class ? answer.scale : 0;
    return answer.scale *
           tree_.probabilities[static_cast<Index>(value) * answer.classes + answer.of_class];
}

double ShapTree::expectation(const Answer& answer) const {
    const Scratch<double> means(tree_.size());
    for (Index node = tree_.size() - 1; node >= 0; --node) {
        const Index left = tree_.child[node];
        means[node] = tree_.feature[node] < 0
                          ? value_of(node, answer)
                          : shares_[left] * means[left] + shares_[left + 1] * means[left + 1];
    }
    return means[0];
}

/// One depth-first walk of a tree. It keeps a `Level` for each node on the path from the root.
class ShapTree::Walk {
public:
    Walk(const ShapTree& owner, const Answer& answer, const double* columns)
        : owner_(owner),
          tree_(owner.tree_),
          rule_(owner.rule_),
          answer_(answer),
          columns_(columns),
          is_zero_(tree_.size()),
          last_levels_(std::ssize(owner.own_players_), 0),
          levels_(owner.depth_ + 1),
          lists_((owner.depth_ + 1) * lists_in_level * rule_.size()),
          arrays_((owner.depth_ + 1) * 2 * rule_.size() * shap_rows) {
        // In a deep forest of classes, most subtrees have no leaf of a given class.
        for (Index node = tree_.size() - 1; node >= 0; --node) {
            const Index left = tree_.child[node];
            is_zero_[node] = tree_.feature[node] < 0 ? owner.value_of(node, answer) == 0
                                                     : is_zero_[left] && is_zero_[left + 1];
        }
    }

    void run(double* contributions) {
        levels_[0] = {.going_left = rows_going_left(0), .edge = {.staying = ~RowBits{0}}};
        std::fill_n(list(0, inverses), rule_.size(), 1.0);
        std::fill_n(products(0), rule_.size() * shap_rows, 1.0);
        for (Index depth = 0; depth >= 0;) {
            Level& level = levels_[depth];
            if (tree_.feature[level.node] < 0 || level.sides_done == 2) {
                if (depth > 0) ascend(depth, contributions);
                --depth;
            } else if (const Index side = level.sides_done++;
                       !is_zero_[tree_.child[level.node] + side]) {
                descend(++depth, side);
            }
        }
    }

private:
    /// A node, and the edge that leads to it.
    struct Level {
        Index node = 0;
        Index sides_done = 0;
        bool has_sums = false;
        RowBits going_left = 0;

        Index earlier = 0;  // the level of the last edge above that has the same player, or 0
        double share = 1;   // z, of that player down to here
        kernels::ShapEdge edge;
    };

    /// What a level has for each quadrature point.
    enum List : std::uint8_t {
        inverses,  // of f for a row that stays on the path
        staying_factors,
        leaving_factors,
        staying_gains,
        leaving_gains,
        lists_in_level
    };

    double* list(Index depth, List which) const {
        return &lists_[(depth * lists_in_level + which) * rule_.size()];
    }
    double* products(Index depth) const { return &arrays_[2 * depth * rule_.size() * shap_rows]; }
    double* sums(Index depth) const { return products(depth) + rule_.size() * shap_rows; }

    RowBits rows_going_left(Index node) const {
        const double* values = columns_ + tree_.feature[node] * shap_rows;
        const unsigned flags = tree_.flags[node];
        if (!tree_.has_subset(node))
            return kernels::rows_at_most(values, tree_.value[node],
                                         (flags & Tree::missing_left) != 0);
        RowBits rows = 0;
        for (Index i = 0; i < shap_rows; ++i)
            rows |= static_cast<RowBits>(tree_.goes_left(flags, tree_.value[node], values[i])) << i;
        return rows;
    }

    void descend(Index depth, Index side) {
        const Level& parent = levels_[depth - 1];
        const Index node = tree_.child[parent.node] + side;
        const bool is_leaf = tree_.feature[node] < 0;
        const Index earlier = std::exchange(last_levels_[owner_.players_[parent.node]], depth);
        const Level& before = levels_[earlier];
        const RowBits taking = side == 0 ? parent.going_left : ~parent.going_left;
        const double share = before.share * owner_.shares_[node];
        const double value = is_leaf ? owner_.value_of(node, answer_) : 1;

        for (Index q = 0; q < rule_.size(); ++q) {
            const double t = rule_.points[q];
            const double old_inverse = list(earlier, inverses)[q];
            const double old_gain = (1 - before.share) * old_inverse;
            const double absent = share * (1 - t);
            const double inverse = list(depth, inverses)[q] = 1 / (absent + t);
            list(depth, staying_factors)[q] = value * ((absent + t) * old_inverse);
            list(depth, leaving_factors)[q] = value * (absent * old_inverse);
            list(depth, staying_gains)[q] = rule_.weights[q] * ((1 - share) * inverse - old_gain);
            list(depth, leaving_gains)[q] = rule_.weights[q] * (1 / (t - 1) - old_gain);
        }
        levels_[depth] = {.node = node,
                          .going_left = is_leaf ? 0 : rows_going_left(node),
                          .earlier = earlier,
                          .share = share,
                          .edge = {.points = rule_.size(),
                                   .staying = before.edge.staying & taking,
                                   .leaving = before.edge.staying & ~taking,
                                   .staying_factors = list(depth, staying_factors),
                                   .leaving_factors = list(depth, leaving_factors),
                                   .other_factor = value * owner_.shares_[node],
                                   .staying_gains = list(depth, staying_gains),
                                   .leaving_gains = list(depth, leaving_gains)}};
        // A leaf's factors include its value, so its product is its sum already.
        kernels::descend_edge(levels_[depth].edge, products(depth - 1),
                              is_leaf ? sums(depth) : products(depth));
    }

    void ascend(Index depth, double* contributions) {
        Level& parent = levels_[depth - 1];
        const Index player = owner_.players_[parent.node];
        kernels::ascend_edge(levels_[depth].edge, sums(depth),
                             !std::exchange(parent.has_sums, true), sums(depth - 1),
                             contributions + owner_.own_players_[player] * shap_rows);
        last_levels_[player] = levels_[depth].earlier;
    }

    const ShapTree& owner_;
    const Tree& tree_;
    const Quadrature& rule_;
    Answer answer_;
    const double* columns_;
    Scratch<bool> is_zero_;       // for each node, whether all leaves below it are 0
    Scratch<Index> last_levels_;  // for each player, the level of its last edge on the path, or 0
    Scratch<Level> levels_;
    Scratch<double> lists_;
    Scratch<double> arrays_;
};

void ShapTree::add_contributions(const Answer& answer, const double* columns,
                                 double* contributions) const {
    if (depth_ > 0) Walk(*this, answer, columns).run(contributions);
}

}  // namespace shoal::trees
