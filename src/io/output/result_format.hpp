#pragma once

#include <string_view>

#include "shoal/core/types.hpp"

namespace shoal {

constexpr std::string_view format_name = "shoal";
/// Version 2 has trees with encoded levels, and linear models with no intercept.
constexpr Index format_version = 2;

/// Marks a dataset that may be too long for memory, and is written and read in slices.
constexpr const char* sliced_attribute = "sliced";

}  // namespace shoal
