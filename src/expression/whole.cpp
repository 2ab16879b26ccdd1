#include "expression/whole.hpp"

#include <charconv>

namespace shoal::expression {

std::optional<Whole> parse_whole(std::string_view text, int base) {
    const int sign = text.starts_with('-') ? -1 : 1;
    if (sign < 0 || text.starts_with('+')) text.remove_prefix(1);
    if (text.empty()) return std::nullopt;
    Whole value = 0;
    for (const char& letter : text) {
        unsigned digit = 0;
        if (std::from_chars(&letter, &letter + 1, digit, base).ec != std::errc() ||
            __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return std::nullopt;
    }
    return sign * value;
}

Whole floor_modulo(Whole dividend, Whole divisor) {
    const Whole rest = dividend % divisor;
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

Whole floor_quotient(Whole dividend, Whole divisor) {
    const Whole quotient = dividend / divisor;
    return quotient * divisor != dividend && (dividend < 0) != (divisor < 0) ? quotient - 1
                                                                             : quotient;
}

Instant instant_of(Whole nanoseconds) {
    const Whole seconds = floor_quotient(nanoseconds, nanoseconds_per_second);
    return {static_cast<Index>(seconds),
            static_cast<Index>(nanoseconds - seconds * nanoseconds_per_second)};
}

}  // namespace shoal::expression
