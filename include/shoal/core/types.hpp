#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace shoal {

/// Every count and position. Signed, so that differences and -1 need no care.
using Index = std::int64_t;

/// The lengths of an array's axes. A scalar has none.
using Shape = std::vector<Index>;

/// How a table's features are held in memory.
enum class Precision : std::uint8_t { float32, float64 };

constexpr Index bytes_of(Precision precision) {
    return precision == Precision::float32 ? 4 : 8;
}

constexpr std::string_view name_of(Precision precision) {
    return precision == Precision::float32 ? "single" : "double";
}

constexpr Index ceil_div(Index count, Index divisor) {
    return (count + divisor - 1) / divisor;
}

constexpr Index round_up(Index count, Index multiple) {
    return ceil_div(count, multiple) * multiple;
}

/// The half-open interval [begin, end).
struct Range {
    Index begin = 0;
    Index end = 0;

    constexpr Index size() const { return end - begin; }
    constexpr bool empty() const { return end <= begin; }
    constexpr bool contains(Index i) const { return begin <= i && i < end; }
    bool operator==(const Range&) const = default;
};

std::string_view version();

}  // namespace shoal
