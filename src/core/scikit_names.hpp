#pragma once

#include <span>
#include <string>
#include <string_view>

// Many users come from scikit-learn, and first try its names.

namespace shoal {

/// As `suggestion`, for the keys of options. It also knows scikit-learn's parameters.
std::string suggested_option(std::string_view typed, std::span<const std::string> keys,
                             std::string_view prefix);

/// As `suggestion`, for the names of methods or steps. It also knows scikit-learn's classes.
std::string suggested_method(std::string_view typed, std::span<const std::string> names);

}  // namespace shoal
