#pragma once

#include <span>

namespace shoal {

/// Sorts numbers, none of which is NaN, in a time that is linear in their count. From a few
/// thousand on it is several times as fast as `std::sort`.
void radix_sort(std::span<double> values);

}  // namespace shoal
