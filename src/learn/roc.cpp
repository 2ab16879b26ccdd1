#include "learn/roc.hpp"

#include <bit>
#include <cmath>

namespace shoal {
namespace {

/// Bins thin out towards 0 and 1 as doubles do, for this many halvings.
constexpr Index octaves = 32;
constexpr Index curve_points = 101;

/// Returns the area, or NaN if a side has no rows. `counts` has a pair for each bin: the other
/// classes' rows, and the class's own.
double trace_curve(std::span<const Index> counts, std::span<double> curve) {
    double negatives = 0;
    double positives = 0;
    for (std::size_t at = 0; at < counts.size(); at += 2) {
        negatives += static_cast<double>(counts[at]);
        positives += static_cast<double>(counts[at + 1]);
    }
    std::ranges::fill(curve, negatives == 0 || positives == 0 ? NAN : 1);
    if (negatives == 0 || positives == 0) return NAN;
    double false_count = 0;
    double true_count = 0;
    double area = 0;
    Index point = 0;
    for (Index at = std::ssize(counts) - 2; at >= 0; at -= 2) {
        const auto across = static_cast<double>(counts[at]);
        const auto up = static_cast<double>(counts[at + 1]);
        area += across * (true_count + up / 2);
        for (; point < curve_points; ++point) {
            const double into =
                static_cast<double>(point) * negatives / (curve_points - 1) - false_count;
            if (into >= across) break;
            curve[point] = (true_count + up * into / across) / positives;
        }
        false_count += across;
        true_count += up;
    }
    return area / negatives / positives;
}

}  // namespace

RocCounter::RocCounter(Index classes)
    : classes_(classes),
      curves_(classes == 2                            ? 1
              : classes < 2 || classes > most_classes ? 0
                                                      : classes),
      fraction_bits_(11 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(curves_)))),
      bins_(2 * ((octaves << fraction_bits_) + 1) + 1) {}

Index RocCounter::bin_of(double probability) const {
    const double nearer = std::clamp(std::min(probability, 1 - probability), 0.0, 0.5);
    const auto steps = [&](double value) {
        return std::bit_cast<Index>(value + 0.0) >> (52 - fraction_bits_);
    };
    const Index from_end =
        nearer == 0 ? 0 : std::max<Index>(1, bins_ / 2 - (steps(0.5) - steps(nearer)));
    return probability <= 0.5 ? from_end : bins_ - 1 - from_end;
}

void RocCounter::add(const double* probabilities, Index actual, Index* counts) const {
    for (Index curve = 0; curve < curves_; ++curve) {
        const Index c = classes_ - curves_ + curve;
        ++counts[2 * (curve * bins_ + bin_of(probabilities[c])) + (c == actual ? 1 : 0)];
    }
}

void RocCounter::finish(std::span<const Index> counts, Record& metrics) const {
    if (curves_ == 0) return;
    Matrix curves(curves_, curve_points);
    double sum = 0;
    double known = 0;
    for (Index curve = 0; curve < curves_; ++curve) {
        const double area =
            trace_curve(counts.subspan(2 * curve * bins_, 2 * bins_), curves.row(curve));
        sum += std::isnan(area) ? 0 : area;
        known += std::isnan(area) ? 0 : 1;
    }
    metrics.set("auc", known > 0 ? sum / known : NAN);
    metrics.set("roc", curves);
}

}  // namespace shoal
