#include "learn/holdout.hpp"

namespace shoal {

Holdout::Holdout(const Table& table, std::optional<double> share, const std::string& group,
                 const Random& random)
    : share_(share.value_or(0)), random_(random) {
    if (share && !group.empty())
        by_groups_.emplace(table, FoldOptions{.holdout = share, .group = group}, random);
}

void Holdout::find(const Block& block, std::uint8_t* is_held) const {
    if (by_groups_) by_groups_->assign(0, block, is_held);
    for (Index i = 0; i < block.rows(); ++i) {
        const bool held = by_groups_ ? is_held[i] == Folds::tested
                                     : share_ > 0 && random_.uniform(block.global_row(i)) < share_;
        is_held[i] = held ? 1 : 0;
    }
}

}  // namespace shoal
