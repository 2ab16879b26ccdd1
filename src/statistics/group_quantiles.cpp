#include "statistics/group_quantiles.hpp"

#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "core/ordered_bits.hpp"

namespace shoal {
namespace {

constexpr std::uint64_t key_sign_bit = std::uint64_t{1} << 63;
constexpr Index no_greater_value = std::numeric_limits<Index>::max();

/// Sorts as the value does, digit by digit.
std::uint64_t radix_key(double value) {
    return static_cast<std::uint64_t>(ordered_bits(value)) ^ key_sign_bit;
}

/// What all ranks know of one group's quantile.
struct RadixSearch {
    std::uint64_t prefix = 0;  ///< The leading digits of its key
    double goal = 0;           ///< The share of the group's weight
    Index below = 0;           ///< The weight of the values with a lower prefix
    Index within = 0;          ///< That of the values with this one

    /// Appends the digit at which the goal is reached, given the weight under each.
    void take_digit(std::span<const Index> weights) {
        const Index needed = std::max<Index>(1, static_cast<Index>(std::ceil(goal)));
        Index left = std::reduce(weights.begin(), weights.end());
        std::size_t digit = 0;
        for (; weights[digit] < left && below + weights[digit] < needed; ++digit) {
            below += weights[digit];
            left -= weights[digit];
        }
        within = weights[digit];
        prefix = prefix * weights.size() + digit;
    }
};

/// Some of a group's values that may still be its quantile. It is one task for a thread.
struct CandidateRun {
    Index group;
    std::span<WeightedValue> values;
    Index least_above = no_greater_value;  ///< The `ordered_bits` of those that were ruled out

    /// Keeps the values whose key has this prefix before its last `shift` bits.
    void narrow(std::uint64_t prefix, int shift) {
        std::size_t kept = 0;
        Index least = least_above;
        for (const WeightedValue entry : values) {
            const std::uint64_t own = radix_key(entry.value) >> shift;
            least = std::min(least, own > prefix ? ordered_bits(entry.value) : no_greater_value);
            values[kept] = entry;
            kept += own == prefix ? 1 : 0;
        }
        values = values.first(kept);
        least_above = least;
    }

    /// Adds the weights by the digit before the last `shift` bits. Threads share `totals`.
    void count(int shift, std::span<Index> totals) const {
        if (values.empty()) return;
        std::array<Index, 256> weights{};
        const std::uint64_t mask = totals.size() - 1;
        for (const auto& [value, weight] : values)
            weights[radix_key(value) >> shift & mask] += weight;
        for (std::size_t digit = 0; digit < totals.size(); ++digit) {
            if (weights[digit] > 0)
                std::atomic_ref(totals[digit]).fetch_add(weights[digit], std::memory_order_relaxed);
        }
    }
};

std::vector<CandidateRun> cut_into_runs(std::span<WeightedValue> values,
                                        std::span<const Range> groups) {
    constexpr Index longest = 16384;
    std::vector<CandidateRun> runs;
    for (Index group = 0; group < std::ssize(groups); ++group) {
        for (Index first = groups[group].begin; first < groups[group].end; first += longest)
            runs.push_back(
                {group, values.subspan(first, std::min(longest, groups[group].end - first))});
    }
    return runs;
}

}  // namespace

Vector group_quantiles(const Team& team, std::span<WeightedValue> values,
                       std::span<const Range> groups, double share) {
    const int digit_bits = groups.size() <= 1024 ? 8 : 4;  // which keeps the messages short
    const Index digits = Index{1} << digit_bits;
    std::vector<CandidateRun> runs = cut_into_runs(values, groups);
    std::vector<RadixSearch> searches(groups.size());
    std::vector<Index> weights;
    const auto weights_of = [&](Index group) {
        return std::span(weights).subspan(group * digits, digits);
    };

    for (int shift = 64 - digit_bits; shift >= 0; shift -= digit_bits) {
        const bool is_first = shift == 64 - digit_bits;
        weights.assign(groups.size() * digits, 0);
        team.run_all(std::ssize(runs), [&](Index at) {
            CandidateRun& run = runs[at];
            if (!is_first) run.narrow(searches[run.group].prefix, shift + digit_bits);
            run.count(shift, weights_of(run.group));
        });
        team.communicator().combine(weights, Communicator::Operation::sum);
        for (Index group = 0; group < std::ssize(groups); ++group) {
            const auto own = weights_of(group);
            if (is_first)
                searches[group].goal =
                    share * static_cast<double>(std::reduce(own.begin(), own.end()));
            searches[group].take_digit(own);
        }
    }

    std::vector<Index> next(groups.size(), no_greater_value);
    for (CandidateRun& run : runs) {
        run.narrow(searches[run.group].prefix, 0);
        next[run.group] = std::min(next[run.group], run.least_above);
    }
    team.communicator().combine(next, Communicator::Operation::min);

    Vector quantiles(groups.size(), NAN);
    for (std::size_t group = 0; group < groups.size(); ++group) {
        const RadixSearch& search = searches[group];
        if (search.within == 0) continue;
        const double found = from_ordered_bits(static_cast<Index>(search.prefix ^ key_sign_bit));
        const bool is_between = static_cast<double>(search.below + search.within) == search.goal &&
                                next[group] != no_greater_value;
        quantiles[group] =
            is_between ? std::midpoint(found, from_ordered_bits(next[group])) : found;
    }
    return quantiles;
}

}  // namespace shoal
