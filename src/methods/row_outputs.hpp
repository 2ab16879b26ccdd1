#pragma once

#include "shoal/learn/learner.hpp"

// What a method's predictor will give, for the checks that come before there is a model.

namespace shoal {

/// The names of the outputs that a fit on such a table writes to `/rows`.
std::vector<std::string> row_output_names(const Traits& traits, const Schema& schema);

/// Whether one of them is `cluster`.
bool makes_clusters(std::string_view method);

}  // namespace shoal
