#include "core/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "core/ordered_bits.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal {
namespace {

/// Flips the sign bit, so that negative numbers come first in unsigned order.
std::uint64_t key_of(double value) {
    return std::bit_cast<std::uint64_t>(ordered_bits(value)) ^ (std::uint64_t{1} << 63);
}

}  // namespace

void radix_sort(std::span<double> values) {
    constexpr int digit_bits = 9;
    constexpr std::uint64_t digits = 1U << digit_bits;

    // Low bits that are zero in every value, as in doubles widened from floats, need no pass.
    std::uint64_t used = 0;
    for (const double value : values) used |= std::bit_cast<std::uint64_t>(value);

    const Scratch<double> spare(std::ssize(values));
    std::span<double> from = values;
    std::span<double> to = spare.first(std::ssize(values));
    for (int shift = std::countr_zero(used); shift < 64; shift += digit_bits) {
        const auto digit_of = [=](double value) { return (key_of(value) >> shift) % digits; };
        std::array<Index, digits> next{};
        for (const double value : from) ++next[digit_of(value)];
        std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
        for (const double value : from) to[next[digit_of(value)]++] = value;
        std::swap(from, to);
    }
    if (from.data() != values.data()) std::ranges::copy(from, values.begin());
}

}  // namespace shoal
