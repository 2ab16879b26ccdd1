#pragma once

#include "shoal/core/types.hpp"

namespace shoal {

/// Range number `part` when [0, count) is cut into `parts` nearly equal ranges.
constexpr Range even_share(Index part, Index parts, Index count) {
    return {ceil_div(count * part, parts), ceil_div(count * (part + 1), parts)};
}

/// The inverse of `even_share`: the part whose range contains `thing`.
constexpr int part_with(Index thing, Index parts, Index count) {
    return static_cast<int>(thing * parts / count);
}

}  // namespace shoal
