#pragma once

#include <string_view>

#include "shoal/core/record.hpp"

namespace shoal {

constexpr std::string_view format_name = "shoal";

/// Version 2 has trees with encoded levels, and linear models with no intercept.
constexpr Index usual_format_version = 2;

/// The latest. Version 3 has models with derived columns, a slice of a grid, or a boosting
/// `objective` other than "squared".
constexpr Index format_version = 3;

/// Whether an older shoal would misread a result that has `record` below `group`.
bool needs_latest_format(const std::string& group, const Record& record);

/// Marks a dataset that may be too long for memory, and is written and read in slices.
constexpr const char* sliced_attribute = "sliced";

}  // namespace shoal
