#pragma once

#include "shoal/learn/folds.hpp"

namespace shoal {

/// The validation rows that a method sets aside for early stopping. With a group column, a group is
/// held out whole: a near-duplicate among the training rows would make the error look far too good.
class Holdout {
public:
    /// Collective. With no `share`, no row is held out.
    Holdout(const Table& table, std::optional<double> share, const std::string& group,
            const Random& random);

    /// Writes 1 for each row of a block that is held out, and 0 for the others.
    void find(const Block& block, std::uint8_t* is_held) const;

private:
    double share_;
    Random random_;
    std::optional<Folds> by_groups_;
};

}  // namespace shoal
