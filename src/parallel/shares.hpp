#pragma once

#include "shoal/core/types.hpp"

namespace shoal {

/// One of `parts` even runs of `count` things, such as the ranks of one of several groups.
constexpr Range even_share(Index part, Index parts, Index count) {
    return {ceil_div(count * part, parts), ceil_div(count * (part + 1), parts)};
}

/// The part whose `even_share` holds this one of the things.
constexpr int part_with(Index thing, Index parts, Index count) {
    return static_cast<int>(thing * parts / count);
}

}  // namespace shoal
