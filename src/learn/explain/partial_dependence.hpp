#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

struct DependenceSettings {
    std::vector<Index> columns;
    Index points = 20;  ///< The most values on the grid of a number column
};

/// Collective. A supervised predictor's weighted mean over the table, when a column is set to each
/// value of a grid. Sets `grid` and `mean` below each column's `dependence_path`. For classes,
/// `mean` has a probability for each.
void partial_dependence(Context& context, const Table& table, const RowMap& predictor,
                        const DependenceSettings& settings, Record& metrics);

Footprint dependence_footprint(const Table& table, Index classes,
                               const DependenceSettings& settings);

/// "dependence/NAME", with a name that is safe in a path.
std::string dependence_path(const std::string& column);

}  // namespace shoal
