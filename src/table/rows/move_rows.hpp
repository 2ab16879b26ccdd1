#pragma once

#include <functional>

#include "shoal/parallel/communicator.hpp"

namespace shoal {

inline Range common_rows(Range a, Range b) {
    const Index begin = std::max(a.begin, b.begin);
    return {begin, std::max(begin, std::min(a.end, b.end))};
}

/// The same rows, with `first` as row 0.
inline Range counted_from(Index first, Range rows) {
    return {rows.begin - first, rows.end - first};
}

/// Some rows of an array, along its first axis.
Array slice_rows(const Array& array, Range rows);

/// Collective. Gives each rank the rows that it wants of an array that is spread over the ranks.
/// The ranges that the ranks hold cover the array once. Those that they want may be any.
/// `rows_in` makes an array of some held rows, and with no rows gives the type and the other axes.
Array move_rows(const Communicator& ranks, Range held, const std::function<Array(Range)>& rows_in,
                Range wanted);

}  // namespace shoal
