#pragma once

#include "learn/scores.hpp"

namespace shoal {

/// The CSV column names for the `probability` output.
std::vector<std::string> probability_names(std::vector<std::string> classes);

/// Adds the predicted labels to a supervised map, and the target if the table has it. `scores` may
/// be null.
RowMap with_labels(RowMap raw, const Target& target, bool has_target, Scores* scores);

/// Adds each row's weight as `row_weight`, which `compare` goes by, if the table has weights.
RowMap with_row_weights(RowMap map, const Schema& schema);

}  // namespace shoal
