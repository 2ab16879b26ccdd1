#include "methods/trees/model/walker.hpp"

#include <cmath>

namespace shoal::trees {

Walker::Walker(Tree tree)
    : tree_{.value = Vector(tree.size()),
            .subsets = std::move(tree.subsets),
            .probabilities = std::move(tree.probabilities)},
      steps_(tree.size()) {
    struct Move {
        std::int32_t from;
        std::int32_t to;
    };
    std::vector<Move> waiting{{0, 0}};
    for (std::int32_t free = 1; !waiting.empty();) {
        const auto [from, to] = waiting.back();
        waiting.pop_back();
        tree_.value[to] = tree.value[from];
        if (tree.feature[from] < 0) {
            steps_[to] = {HUGE_VAL, to, 0, Tree::missing_left};
            continue;
        }
        steps_[to] = {tree.value[from], free, static_cast<unsigned>(tree.feature[from]) & 0xffffffU,
                      tree.flags[from]};
        waiting.push_back({tree.child[from] + 1, free + 1});
        waiting.push_back({tree.child[from], free});
        free += 2;
    }
}

void Walker::prepare_for(Precision precision) {
    Index columns = 1;
    for (const Step& step : steps_) columns = std::max<Index>(columns, step.column + 1);
    if (!tree_.subsets.empty() || !PackedTree::holds(std::ssize(steps_), columns, precision))
        return;
    packed_.emplace(std::ssize(steps_), columns, precision);
    for (Index i = 0; i < std::ssize(steps_); ++i)
        packed_->set(i, steps_[i].column, steps_[i].value, steps_[i].child,
                     (steps_[i].flags & Tree::missing_left) != 0);
}

void Walker::find_leaves(const Rows& rows, bool complete, std::int32_t* leaves) const {
    if (packed_ && packed_->precision() == rows.precision())
        return packed_->find_leaves(rows, complete, leaves);
    rows.visit([&, p = rows.columns()](const auto* x) {
        find_leaves(
            rows.rows(), [=](Index i, Index j) { return double{x[i * p + j]}; }, leaves);
    });
}

}  // namespace shoal::trees
