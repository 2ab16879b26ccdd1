#include "learn/roc.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/ordered_bits.hpp"

namespace shoal {
namespace {

/// The first pass's bins halve in width towards 0 and towards 1, this many times.
constexpr Index octaves = 16;
constexpr Index curve_points = 101;

Index count_curves(Index classes) {
    if (classes < 2 || classes > RocCounter::most_classes) return 0;
    return classes == 2 ? 1 : classes;
}

/// The mean of the values that are not NaN, or NaN if there are none.
double mean_of_known(const Vector& values) {
    double sum = 0;
    double known = 0;
    for (const double value : values) {
        sum += std::isnan(value) ? 0 : value;
        known += std::isnan(value) ? 0 : 1;
    }
    return known > 0 ? sum / known : NAN;
}

}  // namespace

std::pair<double, double> RocCounter::Curve::totals() const {
    double negatives = 0;
    double positives = 0;
    for (const Bin& bin : bins) {
        negatives += static_cast<double>(bin.negatives);
        positives += static_cast<double>(bin.positives);
    }
    return {negatives, positives};
}

Vector RocCounter::Curve::error_bounds() const {
    const auto [negatives, positives] = totals();
    Vector error_bounds(bins.size());
    for (std::size_t at = 0; at < bins.size() && negatives > 0 && positives > 0; ++at) {
        const Bin& bin = bins[at];
        if (bin.least == bin.most) continue;  // true ties
        error_bounds[at] = static_cast<double>(bin.negatives) / negatives *
                           static_cast<double>(bin.positives) / positives / 2;
    }
    return error_bounds;
}

/// Writes the curve's true positive rates. Returns the area, or NaN if there are no positives or no
/// negatives.
double RocCounter::Curve::trace(std::span<double> rates) const {
    const auto [negatives, positives] = totals();
    std::ranges::fill(rates, negatives == 0 || positives == 0 ? NAN : 1);
    if (negatives == 0 || positives == 0) return NAN;
    double false_count = 0;
    double true_count = 0;
    double area = 0;
    Index point = 0;
    for (auto bin = bins.rbegin(); bin != bins.rend(); ++bin) {
        const auto across = static_cast<double>(bin->negatives);
        const auto up = static_cast<double>(bin->positives);
        area += across * (true_count + up / 2);
        for (; point + 1 < curve_points; ++point) {
            const double into =
                static_cast<double>(point) * negatives / (curve_points - 1) - false_count;
            if (into >= across) break;
            rates[point] = (true_count + up * into / across) / positives;
        }
        false_count += across;
        true_count += up;
    }
    return area / negatives / positives;
}

RocCounter::RocCounter(Index classes, const ClassUnits& units)
    : classes_(classes),
      units_(units),
      curves_(count_curves(classes)),
      fraction_bits_(11 - static_cast<int>(std::bit_width(curves_.size()))),
      first_bins_(2 * ((octaves << fraction_bits_) + 1) + 1) {
    for (Index at = 0; at < std::ssize(curves_); ++at)
        curves_[at].parts = {at * first_bins_, (at + 1) * first_bins_};
    parts_.emplace(Bins(curves_.size() * first_bins_));
}

Index RocCounter::first_bin_of(double probability) const {
    const double nearer = std::clamp(std::min(probability, 1 - probability), 0.0, 0.5);
    const auto steps = [&](double value) {
        return std::bit_cast<Index>(value + 0.0) >> (52 - fraction_bits_);
    };
    const Index from_end =
        nearer == 0 ? 0 : std::max<Index>(1, first_bins_ / 2 - (steps(0.5) - steps(nearer)));
    return probability <= 0.5 ? from_end : first_bins_ - 1 - from_end;
}

/// The index in `parts_` that counts this probability, or -1 if this pass does not refine its bin.
Index RocCounter::part_of(const Curve& curve, double probability) const {
    if (is_first_pass_) return curve.parts.begin + first_bin_of(probability);
    const Index bits = ordered_bits(probability);
    const auto cut = std::ranges::lower_bound(curve.cuts, bits, {}, &Cut::most);
    if (cut == curve.cuts.end() || bits < cut->least) return -1;
    return cut->first_part + (bits - cut->least) / cut->width;
}

void RocCounter::add(const Block& block, const double* probabilities) {
    if (curves_.empty()) return;
    Bins& parts = parts_.value().mine();
    for (Index i = 0; i < std::ssize(block.target); ++i, probabilities += classes_) {
        if (std::isnan(block.target[i]) || std::isnan(*probabilities) || block.weight(i) == 0)
            continue;
        Index c = classes_ - std::ssize(curves_);
        for (auto curve = curves_.begin(); curve != curves_.end(); ++curve, ++c) {
            const double probability = probabilities[c] + 0.0;
            const Index part = part_of(*curve, probability);
            if (part < 0) continue;
            Bin& bin = parts[part];
            if (c == static_cast<Index>(block.target[i])) {
                bin.positives += units_.own[c].fixed(block.weight(i));
                ++bin.positive_rows;
            } else {
                bin.negatives += units_.rest[c].fixed(block.weight(i));
            }
            bin.least = std::min(bin.least, ordered_bits(probability));
            bin.most = std::max(bin.most, ordered_bits(probability));
        }
    }
}

RocCounter::Bins RocCounter::sum_parts(const Communicator& ranks) {
    Bins parts = std::move(parts_).value().total([](Bins& sum, const Bins& more) {
        for (std::size_t at = 0; at < sum.size(); ++at) {
            sum[at] = {
                sum[at].negatives + more[at].negatives, sum[at].positives + more[at].positives,
                sum[at].positive_rows + more[at].positive_rows,
                std::min(sum[at].least, more[at].least), std::max(sum[at].most, more[at].most)};
        }
    });
    parts_.reset();
    std::vector<Index> sums;
    std::vector<Index> ends;
    for (const Bin& bin : parts) {
        sums.insert(sums.end(), {bin.negatives, bin.positives, bin.positive_rows});
        ends.insert(ends.end(), {~bin.least, bin.most});
    }
    ranks.combine(sums, Communicator::Operation::sum);
    ranks.combine(ends, Communicator::Operation::max);
    for (std::size_t at = 0; at < parts.size(); ++at)
        parts[at] = {sums[3 * at], sums[3 * at + 1], sums[3 * at + 2], ~ends[2 * at],
                     ends[2 * at + 1]};
    return parts;
}

/// Cutting a bin with error bound d into n parts leaves about d / n. So n proportional to sqrt(d)
/// reaches the `allowed` error with the fewest parts, about 1 / allowed for a curve.
void RocCounter::plan_cuts(std::vector<Vector> error_bounds, double allowed) {
    Index parts = 0;
    for (Curve& curve : curves_) {
        Vector& roots = error_bounds[&curve - curves_.data()];
        for (double& root : roots) root = std::sqrt(root);
        const double factor = std::accumulate(roots.begin(), roots.end(), 0.0) / (allowed / 2);
        curve.cuts.clear();
        curve.parts.begin = parts;
        Bins uncut;
        for (std::size_t at = 0; at < roots.size(); ++at) {
            const Bin& bin = curve.bins[at];
            const auto count = static_cast<Index>(std::ceil(roots[at] * factor));
            if (count < 2) {
                uncut.push_back(bin);
                continue;
            }
            curve.cuts.push_back({bin.least, bin.most, (bin.most - bin.least) / count + 1, parts});
            parts += count;
        }
        curve.bins = std::move(uncut);
        curve.parts.end = parts;
    }
    parts_.emplace(Bins(parts));
}

bool RocCounter::refine_for_auc() {
    std::vector<Vector> error_bounds;
    double error_bound = 0;
    double known = 0;
    for (const Curve& curve : curves_) {
        const Vector& own = error_bounds.emplace_back(curve.error_bounds());
        error_bound += std::accumulate(own.begin(), own.end(), 0.0);
        known += curve.totals().second > 0 ? 1 : 0;
    }
    if (error_bound <= tolerance * known) return false;
    plan_cuts(std::move(error_bounds), tolerance);
    return true;
}

bool RocCounter::refine_for_precision() {
    std::vector<Vector> error_bounds;
    Vector averages;
    double error_bound = 0;
    for (Index at = 0; at < curves(); ++at) {
        const std::vector<RankedBin> bins = ranked_bins(at);
        Vector& own = error_bounds.emplace_back(precision_error_bounds(bins));
        std::ranges::reverse(own);
        error_bound += std::accumulate(own.begin(), own.end(), 0.0);
        averages.push_back(average_precision(bins));
    }
    std::erase_if(averages, [](double average) { return std::isnan(average); });
    const double allowed = precision_tolerance(mean_of_known(averages));
    if (!(allowed > 0) || error_bound <= allowed * static_cast<double>(averages.size()))
        return false;
    plan_cuts(std::move(error_bounds), allowed);
    return curves_.back().parts.end > 0;
}

bool RocCounter::end_pass(const Communicator& ranks) {
    if (curves_.empty()) return false;
    const Bins parts = sum_parts(ranks);
    is_first_pass_ = false;
    for (Curve& curve : curves_) {
        std::copy_if(parts.begin() + curve.parts.begin, parts.begin() + curve.parts.end,
                     std::back_inserter(curve.bins),
                     [](const Bin& bin) { return bin.least <= bin.most; });
        std::ranges::sort(curve.bins, {}, &Bin::least);
    }
    // The AUC is settled first, so that its bits do not depend on what the other curve needs.
    if (!roc_metrics_) {
        if (refine_for_auc()) return true;
        roc_metrics_ = roc_metrics();
    }
    return refine_for_precision();
}

std::vector<RankedBin> RocCounter::ranked_bins(Index curve) const {
    const Index c = classes_ - curves() + curve;
    const Bins& bins = curves_[curve].bins;
    std::vector<RankedBin> ranked;
    ranked.reserve(bins.size());
    double positives = 0;
    double negatives = 0;
    for (auto bin = bins.rbegin(); bin != bins.rend(); ++bin) {
        ranked.push_back({.least = from_ordered_bits(bin->least),
                          .is_tie = bin->least == bin->most,
                          .positives = units_.own[c].real(bin->positives),
                          .negatives = units_.rest[c].real(bin->negatives),
                          .positive_rows = bin->positive_rows,
                          .positives_above = positives,
                          .negatives_above = negatives});
        positives += ranked.back().positives;
        negatives += ranked.back().negatives;
    }
    return ranked;
}

Record RocCounter::roc_metrics() const {
    Matrix rates(curves(), curve_points);
    Vector areas(curves());
    for (Index at = 0; at < curves(); ++at) areas[at] = curves_[at].trace(rates.row(at));
    Record metrics;
    metrics.set("auc", mean_of_known(areas));
    metrics.set("roc", rates);
    return metrics;
}

void RocCounter::finish(Record& metrics) const {
    if (!roc_metrics_) return;
    for (const auto& [name, array] : roc_metrics_->entries()) metrics.put(name, array);
    Matrix precisions(curves(), curve_points);
    Vector averages(curves());
    for (Index at = 0; at < curves(); ++at) {
        const std::vector<RankedBin> bins = ranked_bins(at);
        trace_precision(bins, precisions.row(at));
        averages[at] = average_precision(bins);
    }
    metrics.set("average_precision", mean_of_known(averages));
    metrics.set("precision_recall", precisions);
}

}  // namespace shoal
