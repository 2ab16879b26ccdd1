#include "learn/loss_influence.hpp"

#include <array>
#include <cmath>

#include "learn/row_losses.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

/// 1 - R² is the MSE over the targets' variance, and a row moves both.
Influence influence_on_unexplained(const Table& table, double unexplained) {
    enum : std::uint8_t { weight, mean, squares, sums };
    const auto merge = [](Partial into, std::span<const double> more) {
        if (more[weight] == 0) return;
        MomentMerge(into[weight], more[weight])(into[mean], into[squares], more[mean],
                                                more[squares]);
        into[weight] += more[weight];
    };
    const auto add = [&](const Block& block, Partial into) {
        for (Index i = 0; i < block.rows(); ++i) {
            if (!std::isnan(block.target[i]))
                merge(into, std::array{block.weight(i), block.target[i], 0.0});
        }
    };
    const Vector moments = reduce(table, sums, add, Merge(merge));
    return [=, center = moments[mean], variance = moments[squares] / moments[weight]](
               const double* raw, double y) {
        return (std::pow(y - *raw, 2) - unexplained * std::pow(y - center, 2)) / variance;
    };
}

/// A class's precision, recall or F1 is the weight of its right rows, divided by a mix of the
/// weights that are predicted to be in it and that are in it.
Influence influence_on_ratios(Loss loss, const Matrix& confusion) {
    const Index classes = confusion.rows();
    const double of_predicted = loss == Loss::precision ? 1 : loss == Loss::recall ? 0 : 0.5;
    Vector wholes(classes);
    double total = 0;
    for (Index actual = 0; actual < classes; ++actual) {
        for (Index predicted = 0; predicted < classes; ++predicted) {
            wholes[predicted] += of_predicted * confusion(actual, predicted);
            wholes[actual] += (1 - of_predicted) * confusion(actual, predicted);
            total += confusion(actual, predicted);
        }
    }
    if (classes == 2) wholes[0] = 0;  // only the second counts
    const auto counted = static_cast<double>(classes - std::ranges::count(wholes, 0.0));
    Vector ratios(classes);
    Vector factors(classes);
    for (Index c = 0; c < classes; ++c) {
        if (wholes[c] == 0) continue;
        ratios[c] = confusion(c, c) / wholes[c];
        factors[c] = total / wholes[c] / counted;
    }
    return [=](const double* raw, double y) {
        const auto actual = static_cast<Index>(y);
        const Index predicted = likeliest_class(raw, classes);
        return of_predicted * ratios[predicted] * factors[predicted] +
               ((1 - of_predicted) * ratios[actual] - (predicted == actual ? 1 : 0)) *
                   factors[actual];
    };
}

/// For each bin of one class's curve: the derivative of the area by the weight of a row in it.
struct AreaSlopes {
    Index class_number = 0;
    Vector least;  ///< The least probability of each bin, falling
    Vector of_positive;
    Vector of_negative;

    double at(const double* probabilities, double y) const {
        const auto bin = std::min<Index>(
            std::ranges::lower_bound(least, probabilities[class_number], std::greater()) -
                least.begin(),
            std::ssize(least) - 1);
        return (static_cast<Index>(y) == class_number ? of_positive : of_negative)[bin];
    }
};

/// The AUC is the mean share of the other kind that a row is ranked rightly against.
void set_auc_slopes(std::span<const RankedBin> bins, double positives, double negatives,
                    AreaSlopes& slopes) {
    const auto negatives_below = [&](const RankedBin& bin) {
        return 1 - (bin.negatives_above + bin.negatives / 2) / negatives;
    };
    double area = 0;
    for (const RankedBin& bin : bins) area += bin.positives / positives * negatives_below(bin);
    for (const RankedBin& bin : bins) {
        const double positives_above = (bin.positives_above + bin.positives / 2) / positives;
        slopes.of_positive.push_back((negatives_below(bin) - area) / positives);
        slopes.of_negative.push_back((positives_above - area) / negatives);
    }
}

/// A row changes the precision at every positive that is ranked no higher, and a positive also adds
/// its own precision to the mean.
void set_precision_slopes(std::span<const RankedBin> bins, double positives, AreaSlopes& slopes) {
    const double area = average_precision(bins);
    slopes.of_positive.resize(bins.size());
    slopes.of_negative.resize(bins.size());
    double rise = 0;  // of the precisions in all later bins, for a unit of positive weight
    double fall = 0;
    for (Index at = std::ssize(bins) - 1; at >= 0; --at) {
        const auto [right, wrong] = bins[at].found_with_positive();
        const double found = std::max(right + wrong, std::numeric_limits<double>::min());
        const double precision = right / found;
        const double part = bins[at].positives / found;
        const double own = bins[at].is_tie ? 1 : 0.5;  // the share of its own bin that it precedes
        slopes.of_positive[at] =
            (precision - area + rise + own * part * (1 - precision)) / positives;
        slopes.of_negative[at] = -(fall + own * part * precision) / positives;
        rise += part * (1 - precision);
        fall += part * precision;
    }
}

Influence influence_on_areas(Loss loss, const RocCounter& counter, Index classes) {
    std::vector<AreaSlopes> curves;
    double total = 0;
    for (Index curve = 0; curve < counter.curves(); ++curve) {
        const std::vector<RankedBin> bins = counter.ranked_bins(curve);
        if (bins.empty()) continue;
        const double positives = bins.back().positives_above + bins.back().positives;
        const double negatives = bins.back().negatives_above + bins.back().negatives;
        if (positives == 0 || (negatives == 0 && loss == Loss::auc)) continue;
        total = positives + negatives;
        AreaSlopes& slopes = curves.emplace_back(AreaSlopes{classes - counter.curves() + curve});
        for (const RankedBin& bin : bins) slopes.least.push_back(bin.least);
        if (loss == Loss::auc) {
            set_auc_slopes(bins, positives, negatives, slopes);
        } else {
            set_precision_slopes(bins, positives, slopes);
        }
    }
    return [total, curves = std::move(curves)](const double* raw, double y) {
        double sum = 0;
        for (const AreaSlopes& slopes : curves) sum += slopes.at(raw, y);
        return -total * sum / static_cast<double>(curves.size());
    };
}

}  // namespace

double loss_of_row(LossFunction loss, const double* raw, Index classes, double y) {
    switch (loss.kind) {
        case Loss::mae:
            return std::abs(y - *raw);
        case Loss::pinball:
            return pinball_loss(y - *raw, loss.quantile);
        case Loss::poisson_deviance:
            return poisson_deviance(y, *raw);
        case Loss::log_loss:
            return log_loss_of(raw, classes, static_cast<Index>(y));
        case Loss::brier:
            return brier_loss_of(raw, classes, static_cast<Index>(y));
        default:
            return usual_loss(raw, classes, y);
    }
}

Influence influence_on(LossFunction loss, const Table& table, const Scores& scores,
                       const Record& metrics) {
    const Index classes = table.schema().classes();
    const double whole = loss_in(metrics, loss);
    switch (loss.kind) {
        case Loss::r2:
            return influence_on_unexplained(table, whole);
        case Loss::precision:
        case Loss::recall:
        case Loss::f1:
            return influence_on_ratios(loss.kind, metrics.get<Matrix>("confusion"));
        case Loss::auc:
        case Loss::average_precision:
            return influence_on_areas(loss.kind, scores.curves(), classes);
        default:
            return [=](const double* raw, double y) {
                return loss_of_row(loss, raw, classes, y) - whole;
            };
    }
}

}  // namespace shoal
