#include "learn/loss_difference.hpp"

#include <cmath>

#include "algebra/distributions.hpp"
#include "learn/loss_influence.hpp"

namespace shoal {
namespace {

const double* both_predictions(const Block& block) {
    return reinterpret_cast<const double*>(block.features.bytes().data());
}

/// One model of the two.
struct ScoredSide {
    double loss;
    double total_weight;
    Influence influence;
};

/// Collective. `side` is 0 for A, and 1 for B.
ScoredSide score_side(const Table& pairs, Index side, LossFunction loss) {
    const Index width = pairs.columns() / 2;
    const auto pick = [=](const Block& block, const RowOutputs& out) {
        const double* both = both_predictions(block);
        for (Index i = 0; i < block.rows(); ++i)
            std::copy_n(both + (2 * i + side) * width, width, out.get<double>(0) + i * width);
    };
    const RowMap map{{raw_prediction(pairs.schema().classes())}, pick};
    Scores scores(pairs, map, score_options_for(loss));
    for_each_prediction(pairs, map,
                        [&](const Block& block, const double* raw) { scores.add(block, raw); });
    Record metrics;
    scores.finish("test", metrics);
    return {loss_in(metrics, loss),
            metrics.get<double>(pairs.schema().weighted ? "scored_weight" : "scored_rows"),
            influence_on(loss, pairs, scores, metrics)};
}

struct PairedError {
    double standard_error = NAN;
    double freedom = NAN;
};

/// Collective. Unequal weights leave fewer degrees of freedom: those of Kish's effective rows.
PairedError paired_error(const Table& pairs, const ScoredSide& a, const ScoredSide& b) {
    if (!std::isfinite(a.loss) || !std::isfinite(b.loss)) return {};
    const double unit = std::max({a.loss, b.loss, 0x1p-1000});  // so that no square overflows
    const Index width = pairs.columns() / 2;
    enum : std::uint8_t { rows, squared_shares, variance, count };
    const Vector sums = reduce(pairs, count, [&](const Block& block, Partial partial) {
        const double* raw = both_predictions(block);
        for (Index i = 0; i < block.rows(); ++i, raw += 2 * width) {
            const double y = block.target[i];
            if (std::isnan(y) || block.weight(i) == 0) continue;
            const double share = block.weight(i) / a.total_weight;
            const double term = (b.influence(raw + width, y) - a.influence(raw, y)) / unit * share;
            partial[rows] += 1;
            partial[squared_shares] += share * share;
            partial[variance] += term * term;
        }
    });
    if (sums[rows] < 2) return {};
    return {unit * std::sqrt(sums[variance] * sums[rows] / (sums[rows] - 1)),
            std::max(1.0, 1 / sums[squared_shares] - 1)};
}

}  // namespace

Record loss_difference(const Table& pairs, LossFunction loss, double confidence) {
    const ScoredSide a = score_side(pairs, 0, loss);
    const ScoredSide b = score_side(pairs, 1, loss);
    const PairedError error = paired_error(pairs, a, b);
    const double difference = b.loss - a.loss;
    const bool is_known = std::isfinite(error.standard_error);
    const double reach =
        is_known ? critical_t(1 - confidence, error.freedom) * error.standard_error : NAN;
    const double t = difference == 0 ? 0 : difference / error.standard_error;

    Record metrics;
    metrics.set("loss", std::string(name_of(loss)));
    metrics.set("a_loss", a.loss);
    metrics.set("b_loss", b.loss);
    metrics.set("difference", difference);
    metrics.set("standard_error", error.standard_error);
    metrics.set("interval", Vector{difference - reach, difference + reach});
    metrics.set("p_difference", two_sided_p(t, error.freedom));
    metrics.set("confidence", confidence);
    metrics.set("weighted", pairs.schema().weighted);
    return metrics;
}

}  // namespace shoal
