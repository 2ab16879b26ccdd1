#pragma once

#include <optional>
#include <string_view>

#include "core/dates.hpp"

namespace shoal::expression {

/// An integer in an expression. It holds signed and unsigned 64-bit columns alike, and a date as
/// nanoseconds since 1970.
__extension__ using Whole = __int128;

/// The least value stands for a missing one, as NaN does among real numbers.
constexpr Whole no_whole = -(Whole{1} << 126) * 2;

constexpr Whole nanoseconds_per_day = Whole{seconds_per_day} * nanoseconds_per_second;

/// Digits of that base, after an optional sign. Nothing for any other text, or past 127 bits.
std::optional<Whole> parse_whole(std::string_view text, int base = 10);

/// Python's `%` and `//`, which round down. The divisor is not 0.
Whole floor_modulo(Whole dividend, Whole divisor);
Whole floor_quotient(Whole dividend, Whole divisor);

constexpr Whole nanoseconds_of(Instant instant) {
    return Whole{instant.seconds} * nanoseconds_per_second + instant.nanoseconds;
}

Instant instant_of(Whole nanoseconds);

}  // namespace shoal::expression
