#include "learn/precision_recall.hpp"

#include <cmath>

namespace shoal {
namespace {

double precision_among(double positives, double negatives) {
    return negatives > 0 ? positives / (positives + negatives) : 1;
}

double all_positives(std::span<const RankedBin> bins) {
    return bins.empty() ? 0 : bins.back().positives_above + bins.back().positives;
}

/// The j-th of k positives is found with j / k of their weight. This is the mean of that share, and
/// unequal weights can only raise it.
double mean_share_found(const RankedBin& bin) {
    return (1 + 1 / static_cast<double>(bin.positive_rows)) / 2;
}

double precision_in(const RankedBin& bin) {
    const auto [positives, negatives] = bin.found_with_positive();
    return precision_among(positives, negatives);
}

}  // namespace

std::pair<double, double> RankedBin::found_with_positive() const {
    if (is_tie || positive_rows == 0)
        return {positives_above + positives, negatives_above + negatives};
    return {positives_above + mean_share_found(*this) * positives, negatives_above + negatives / 2};
}

double average_precision(std::span<const RankedBin> bins) {
    double sum = 0;
    for (const RankedBin& bin : bins) sum += bin.positives * precision_in(bin);
    return all_positives(bins) > 0 ? sum / all_positives(bins) : NAN;
}

/// At best, a bin's positives tie ahead of its negatives. At worst they follow them one by one, and
/// the precision then rises along a concave curve, which lies above its chord.
Vector precision_error_bounds(std::span<const RankedBin> bins) {
    Vector bounds(bins.size());
    for (std::size_t at = 0; at < bins.size(); ++at) {
        const RankedBin& bin = bins[at];
        if (bin.is_tie || bin.positives == 0) continue;
        const double positives = bin.positives_above + bin.positives;
        const double negatives = bin.negatives_above + bin.negatives;
        const double best = precision_among(positives, bin.negatives_above);
        const double worst =
            std::lerp(precision_among(bin.positives_above, negatives),
                      precision_among(positives, negatives), mean_share_found(bin));
        const double estimate = precision_in(bin);
        bounds[at] = bin.positives / all_positives(bins) *
                     std::max({best - estimate, estimate - worst, 0.0});
    }
    return bounds;
}

void trace_precision(std::span<const RankedBin> bins, std::span<double> precisions) {
    std::ranges::fill(precisions, NAN);
    const auto steps = static_cast<double>(precisions.size() - 1);
    std::size_t point = 0;
    for (const RankedBin& bin : bins) {
        if (bin.positives == 0) continue;
        const double recall = (bin.positives_above + bin.positives) / all_positives(bins);
        for (; point < precisions.size() && static_cast<double>(point) / steps <= recall; ++point)
            precisions[point] = precision_in(bin);
    }
}

}  // namespace shoal
