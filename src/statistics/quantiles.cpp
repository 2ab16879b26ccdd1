#include "statistics/quantiles.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "core/ordered_bits.hpp"
#include "parallel/per_thread.hpp"

namespace shoal {
namespace {

constexpr Index largest_key = std::numeric_limits<Index>::max();

/// Keys from `low` to `high` of one column, cut into buckets of 2^shift.
struct Window {
    Index column;  // group * columns + column
    Index low;
    Index high;
    int shift = 0;

    std::uint64_t distance_to(Index key) const {
        return static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(low);
    }
    bool is_same(const Window& other) const {
        return column == other.column && low == other.low && high == other.high;
    }
};

/// The search for the value that has `below` others before it in the window.
struct Search {
    Window window;
    Index below;

    bool done() const { return window.low == window.high; }
};

struct WindowCounts {
    std::vector<Index> buckets;
    std::vector<Index> ends;  // each window's least key, and the complement of its largest
};

int bucket_bits(Index searches) {
    const auto each = static_cast<std::uint64_t>((Index{1} << 19) / std::max<Index>(searches, 1));
    return std::clamp(static_cast<int>(std::bit_width(each)) - 1, 3, 12);
}

WindowCounts count_in_windows(const Table& table, const Grouping& grouping,
                              const std::vector<Window>& windows, int bits) {
    PerThread<WindowCounts> counts({std::vector<Index>(windows.size() << bits),
                                    std::vector<Index>(2 * windows.size(), largest_key)});
    for_each_block(table, [&](const Block& block) {
        WindowCounts& mine = counts.mine();
        const Scratch<Index> keys(block.rows());
        grouping.for_each_group(block, [&, p = table.columns()](
                                           Index group, std::span<const std::int32_t> rows) {
            const std::size_t first =
                std::ranges::lower_bound(windows, group * p, {}, &Window::column) - windows.begin();
            for (std::size_t w = first; w < windows.size() && windows[w].column < (group + 1) * p;
                 ++w) {
                const Window window = windows[w];
                if (w == first || windows[w - 1].column != window.column) {
                    for (std::size_t i = 0; i < rows.size(); ++i)
                        keys[static_cast<Index>(i)] =
                            ordered_bits(block.features(rows[i], window.column - group * p));
                }
                for (const Index key : keys.first(std::ssize(rows))) {
                    if (window.distance_to(key) > window.distance_to(window.high)) continue;
                    ++mine.buckets[(w << bits) + (window.distance_to(key) >> window.shift)];
                    mine.ends[2 * w] = std::min(mine.ends[2 * w], key);
                    mine.ends[2 * w + 1] = std::min(mine.ends[2 * w + 1], ~key);
                }
            }
        });
    });
    WindowCounts total = std::move(counts).total([](WindowCounts& sum, const WindowCounts& more) {
        add_counts(sum.buckets, more.buckets);
        for (std::size_t i = 0; i < sum.ends.size(); ++i)
            sum.ends[i] = std::min(sum.ends[i], more.ends[i]);
    });
    table.communicator().combine(total.buckets, Communicator::Operation::sum);
    table.communicator().combine(total.ends, Communicator::Operation::min);
    return total;
}

/// Narrows every search in one pass over the table. Returns false if all were done already.
bool narrow(const Table& table, const Grouping& grouping, std::vector<Search>& searches) {
    std::vector<Window> windows;
    std::vector<std::size_t> window_of;
    for (const Search& search : searches) {
        if (!search.done() && (windows.empty() || !windows.back().is_same(search.window)))
            windows.push_back(search.window);
        window_of.push_back(windows.size() - 1);
    }
    if (windows.empty()) return false;
    const int bits = bucket_bits(std::ssize(windows));
    for (Window& window : windows) {
        window.shift =
            std::max(0, static_cast<int>(std::bit_width(window.distance_to(window.high))) - bits);
    }

    const WindowCounts counts = count_in_windows(table, grouping, windows, bits);
    for (std::size_t s = 0; s < searches.size(); ++s) {
        Search& search = searches[s];
        if (search.done()) continue;
        const std::size_t w = window_of[s];
        const Window& old = windows[w];
        std::uint64_t bucket = 0;
        for (; bucket + 1 < (1U << bits) && search.below >= counts.buckets[(w << bits) + bucket];
             ++bucket) {
            search.below -= counts.buckets[(w << bits) + bucket];
        }
        const auto at_distance = [&](std::uint64_t distance) {
            return static_cast<Index>(static_cast<std::uint64_t>(old.low) +
                                      std::min(distance, old.distance_to(old.high)));
        };
        // Clamping to the least and largest key seen ends a search among equal values at once.
        search.window.high =
            std::min(at_distance(((bucket + 1) << old.shift) - 1), ~counts.ends[2 * w + 1]);
        search.window.low = std::min(
            search.window.high, std::max(at_distance(bucket << old.shift), counts.ends[2 * w]));
    }
    return true;
}

double interpolate(double a, double b, double t) {
    if (!std::isfinite(b - a)) return a * (1 - t) + b * t;
    return t < 0.5 ? a + (b - a) * t : b - (b - a) * (1 - t);
}

}  // namespace

Matrix exact_quantiles(const Table& table, const std::vector<ColumnSummary>& columns,
                       const Vector& shares, const Grouping& grouping) {
    const auto place = [&](Index j, double share) {
        return share * static_cast<double>(columns[j].count - 1);
    };
    std::vector<Search> searches;
    for (Index j = 0; j < std::ssize(columns); ++j) {
        const Window all{j, ordered_bits(columns[j].least),
                         ordered_bits(columns[j].count > 0 ? columns[j].most : columns[j].least)};
        for (const double share : shares) {
            searches.push_back({all, static_cast<Index>(std::floor(place(j, share)))});
            searches.push_back({all, static_cast<Index>(std::ceil(place(j, share)))});
        }
    }
    while (narrow(table, grouping, searches)) {
    }

    Matrix quantiles(std::ssize(columns), std::ssize(shares));
    const Search* found = searches.data();
    for (Index j = 0; j < quantiles.rows(); ++j) {
        for (Index q = 0; q < quantiles.columns(); ++q, found += 2) {
            const double at = place(j, shares[q]);
            quantiles(j, q) =
                columns[j].count == 0
                    ? std::numeric_limits<double>::quiet_NaN()
                    : interpolate(from_ordered_bits(found[0].window.low),
                                  from_ordered_bits(found[1].window.low), at - std::floor(at));
        }
    }
    return quantiles;
}

Index quantile_bytes(const Table& table, Index shares) {
    const Index searches = 2 * shares * table.columns();
    return (table.team().threads() + 1) * 8 * (searches << bucket_bits(searches)) + 96 * searches;
}

}  // namespace shoal
