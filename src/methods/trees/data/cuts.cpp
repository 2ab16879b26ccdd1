#include "methods/trees/data/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>

namespace shoal::trees {
namespace {

/// Values that represent the rows between the sample's outermost value, `edge`, and the column's
/// `extreme`. Each is 1.5 times as far from the median as the one before, and `extreme` ends them.
Vector values_beyond(double median, double edge, double extreme) {
    constexpr Index most_values = 8;
    Vector values;
    double value = edge;
    while (std::ssize(values) < most_values && edge != median) {
        value += value / 2 - median / 2;
        if (!(extreme > edge ? value < extreme : value > extreme)) break;
        values.push_back(value);
    }
    if (extreme != edge) values.push_back(extreme);
    return values;
}

/// A run of the sorted values.
struct SampledBin {
    SampledBin(const Vector& sorted, Range own)
        : values(own),
          loss(std::sqrt(static_cast<double>(own.size()) / static_cast<double>(sorted.size())) *
               (sorted[own.end - 1] / 2 - sorted[own.begin] / 2)) {}

    bool operator<(const SampledBin& other) const {
        return std::pair(loss, values.begin) < std::pair(other.loss, other.values.begin);
    }

    Range values;
    double loss;  // grows as the root of the squared error of merging these values
};

}  // namespace

double midpoint_of(double low, double high) {
    const double middle = low / 2 + high / 2;
    return middle >= low && middle < high ? middle : low;
}

Vector quantile_tops(const Vector& sorted, Index bins) {
    Vector tops;
    Index start = 0;
    for (Index end = 1; end < std::ssize(sorted) && std::ssize(tops) + 1 < bins; ++end) {
        if (sorted[end] == sorted[end - 1]) continue;
        Index run = 1;
        while (end + run < std::ssize(sorted) && sorted[end + run] == sorted[end]) ++run;
        const Index fair = (std::ssize(sorted) - start) / (bins - std::ssize(tops));
        if (end - start < fair && run <= fair) continue;
        tops.push_back(midpoint_of(sorted[end - 1], sorted[end]));
        start = end;
    }
    tops.push_back(std::numeric_limits<double>::max());
    return tops;
}

Vector adaptive_tops(Vector sorted, double least, double most, Index bins) {
    Vector tops = quantile_tops(sorted, bins - bins / 4);
    if (sorted.empty()) return tops;
    const double median = sorted[sorted.size() / 2];
    const Vector below = values_beyond(median, sorted.front(), least);
    const Vector above = values_beyond(median, sorted.back(), most);
    sorted.insert(sorted.begin(), below.rbegin(), below.rend());
    sorted.insert(sorted.end(), above.begin(), above.end());

    std::vector<SampledBin> first_bins;
    first_bins.reserve(bins);
    Index end = 0;
    for (const double top : tops) {
        const Index begin = end;
        while (end < std::ssize(sorted) && sorted[end] <= top) ++end;
        first_bins.emplace_back(sorted, Range{begin, end});
    }
    std::priority_queue worst(std::less<>(), std::move(first_bins));
    const Index quantiles = std::ssize(tops);
    while (std::ssize(tops) < bins && worst.top().loss > 0) {
        const Range whole = worst.top().values;
        worst.pop();
        const Index middle =
            std::upper_bound(sorted.begin() + whole.begin, sorted.begin() + whole.end,
                             midpoint_of(sorted[whole.begin], sorted[whole.end - 1])) -
            sorted.begin();
        tops.push_back(midpoint_of(sorted[middle - 1], sorted[middle]));
        worst.emplace(sorted, Range{whole.begin, middle});
        worst.emplace(sorted, Range{middle, whole.end});
    }
    std::sort(tops.begin() + quantiles, tops.end());
    std::ranges::inplace_merge(tops, tops.begin() + quantiles);
    return tops;
}

}  // namespace shoal::trees
