#pragma once

#include "shoal/parallel/team.hpp"

namespace shoal {

struct WeightedValue {
    double value;
    Index weight;  ///< In fixed point, and above 0. A group's total must stay under 2^62
};

/// Collective. The exact weighted quantile of each group of values that are spread over the ranks,
/// or NaN for an empty group. `groups` has this rank's run of `values` for each, and those are
/// overwritten.
///
/// The quantile is the least value at which the weight so far reaches `share` of the total. Where
/// it reaches just that, it is halfway to the next value, as the median of an even count is. So a
/// whole weight acts like repeated values.
///
/// No value leaves its rank: the bits of all quantiles are found a few at a time, from sums of
/// weights. That takes 9 collectives, or 17 for over 1,024 groups.
Vector group_quantiles(const Team& team, std::span<WeightedValue> values,
                       std::span<const Range> groups, double share);

}  // namespace shoal
