#include "learn/scores.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "learn/row_losses.hpp"
#include "statistics/moments.hpp"
#include "table/rows/row_pieces.hpp"

namespace shoal {
namespace {

enum ScoreSum : std::uint8_t {
    scored_rows,
    scored_weight,
    loss,
    target_mean,
    target_squares,
    log_loss,
    brier_loss,
    absolute_loss,
    pinball_sum,
    weight_below,
    weight_equal,
    deviance_sum,
    // Scales a regression's sums: a power of two, so that no square overflows or underflows.
    target_unit,
    score_sums
};

/// The confusion table is left out for more classes, since its size is quadratic in them.
constexpr Index most_tabulated_classes = 2048;

/// Rescales the sums to `unit`, if that is larger than their present unit.
void raise_unit(Partial sums, double unit) {
    if (unit <= sums[target_unit]) return;
    const double ratio = std::exchange(sums[target_unit], unit) / unit;
    sums[target_mean] *= ratio;
    sums[target_squares] *= ratio * ratio;
    sums[loss] *= ratio * ratio;
    sums[absolute_loss] *= ratio;
    sums[pinball_sum] *= ratio;
}

void merge_in_one_unit(Partial into, std::span<const double> more) {
    Vector other(more.begin(), more.end());
    raise_unit(into, other[target_unit]);
    raise_unit(other, into[target_unit]);
    if (other[scored_weight] > 0)
        MomentMerge(into[scored_weight], other[scored_weight])(
            into[target_mean], into[target_squares], other[target_mean], other[target_squares]);
    for (const ScoreSum sum :
         {scored_rows, scored_weight, loss, log_loss, brier_loss, absolute_loss, pinball_sum,
          weight_below, weight_equal, deviance_sum})
        into[sum] += other[sum];
}

void add_regression_losses(double y, double predicted, double weight, const Objective& objective,
                           Partial sums) {
    const double size = std::max({std::abs(y), std::abs(predicted), 0x1p-1022});
    if (size >= 2 * sums[target_unit])
        raise_unit(sums, std::ldexp(1.0, std::min(std::ilogb(size), 1023)));
    const double target = y / sums[target_unit];
    const double miss = target - predicted / sums[target_unit];
    MomentMerge(sums[scored_weight], weight)(sums[target_mean], sums[target_squares], target, 0.0);
    sums[scored_rows] += 1;
    sums[scored_weight] += weight;
    sums[loss] += weight * miss * miss;
    sums[absolute_loss] += weight * std::abs(miss);
    if (objective.kind == Objective::Kind::quantile) {
        sums[pinball_sum] += weight * pinball_loss(miss, objective.quantile);
        sums[weight_below] += y < predicted ? weight : 0;
        sums[weight_equal] += y == predicted ? weight : 0;
    } else if (objective.kind == Objective::Kind::poisson) {
        sums[deviance_sum] += weight * poisson_deviance(y, predicted);
    }
}

/// `actual` equals `classes` for a class that the model does not know.
void add_class_losses(const double* shares, Index classes, Index actual, double weight,
                      Partial sums) {
    sums[scored_rows] += 1;
    sums[scored_weight] += weight;
    sums[loss] += likeliest_class(shares, classes) == actual ? 0 : weight;
    sums[log_loss] += weight * log_loss_of(shares, classes, actual);
    sums[brier_loss] += weight * brier_loss_of(shares, classes, actual);
}

/// `confusion` has a last row for the classes that the model does not know.
void add_class_scores(const Matrix& confusion, double undefined, Record& metrics) {
    const auto ratio = [&](double part, double whole) {
        return whole > 0 ? part / whole : undefined;
    };
    std::map<std::string, Vector> lists;
    for (Index c = 0; c < confusion.columns(); ++c) {
        double predicted = 0;
        for (Index other = 0; other < confusion.rows(); ++other) predicted += confusion(other, c);
        const double actual =
            std::accumulate(confusion.row(c).begin(), confusion.row(c).end(), 0.0);
        const double right = confusion(c, c);
        lists["precision"].push_back(ratio(right, predicted));
        lists["recall"].push_back(ratio(right, actual));
        lists["f1"].push_back(ratio(2 * right, predicted + actual));
    }
    for (const auto& [name, values] : lists) metrics.set(name, values);
}

}  // namespace

RowOutput raw_prediction(Index classes) {
    return classes > 0 ? RowOutput{"probability", Type::f64, {classes}}
                       : RowOutput{"prediction", Type::f64, {}};
}

Index likeliest_class(const double* probabilities, Index classes) {
    return std::isnan(probabilities[0])
               ? -1
               : std::max_element(probabilities, probabilities + classes) - probabilities;
}

void softmax(double* values, Index classes) {
    const double top = *std::max_element(values, values + classes);
    double total = 0;
    for (Index c = 0; c < classes; ++c) total += values[c] = std::exp(values[c] - top);
    for (Index c = 0; c < classes; ++c) values[c] /= total;
}

Scores::Scores(const Table& table, RowMap predictor, const ScoreOptions& options)
    : table_(table),
      predictor_(std::move(predictor)),
      options_(options),
      classes_(table.schema().classes()),
      units_(table),
      block_sums_(table.partition().my_blocks().size(), score_sums),
      roc_(options.with_curves ? classes_ : 0, units_),
      calibration_(classes_, roc_.curves(), units_.all),
      confusion_size_(classes_ <= most_tabulated_classes ? (classes_ + 1) * classes_ : 0),
      confusion_(std::vector<Index>(confusion_size_)) {}

Index scores_bytes(const Table& table) {
    const Index classes = table.schema().classes();
    const Index threads = table.team().threads();
    // Each thread counts into a table of its own. The total is then converted, stored and printed.
    const Index cells = classes <= most_tabulated_classes ? classes * classes : 0;
    const Index probabilities = table.partition().block_rows() * classes;
    return 8 * (std::max<Index>(threads + 1, 5) * cells + (1 + threads) * probabilities);
}

void Scores::add(const Block& block, const double* raw) {
    const Partial sums = block_sums_.row(block.number - table_.partition().my_blocks().begin);
    if (sums[scored_rows] > 0) return;
    std::vector<Index>& confusion = confusion_.mine();
    for (Index i = 0; i < std::ssize(block.target); ++i) {
        const double* predicted = raw + i * std::max<Index>(classes_, 1);
        const double y = block.target[i];
        const double weight = block.weight(i);
        if (std::isnan(y) || std::isnan(*predicted) || weight == 0) continue;
        if (classes_ == 0) {
            add_regression_losses(y, *predicted, weight, options_.objective, sums);
            continue;
        }
        const auto actual = static_cast<Index>(y);
        add_class_losses(predicted, classes_, actual, weight, sums);
        if (confusion_size_ > 0)
            confusion[actual * classes_ + likeliest_class(predicted, classes_)] +=
                units_.own[actual].fixed(weight);
    }
    roc_.add(block, raw);
    calibration_.add(block, raw);
}

void Scores::finish_regression(const Vector& sums, Record& metrics) const {
    const auto mean_of = [&](ScoreSum sum) { return sums[sum] / sums[scored_weight]; };
    const double unit = sums[target_unit];
    metrics.set("mse", mean_of(loss) * unit * unit);
    metrics.set("mae", mean_of(absolute_loss) * unit);
    // As in scikit-learn, a constant target gives 1 if it is met, and else 0.
    const double met = sums[loss] == 0 ? 1 : 0;
    const double if_constant = options_.undefined_is_nan ? NAN : met;
    metrics.set("r2",
                sums[target_squares] > 0 ? 1 - sums[loss] / sums[target_squares] : if_constant);
    if (options_.objective != Objective()) metrics.set("objective", options_.objective.text());
    if (options_.objective.kind == Objective::Kind::quantile) {
        metrics.set("quantile", options_.objective.quantile);
        metrics.set("pinball", mean_of(pinball_sum) * unit);
        metrics.set("share_below", mean_of(weight_below));
        metrics.set("share_equal", mean_of(weight_equal));
    } else if (options_.objective.kind == Objective::Kind::poisson) {
        metrics.set("poisson_deviance", mean_of(deviance_sum));
    }
}

void Scores::finish_confusion(Record& metrics) {
    if (confusion_size_ == 0) return;
    std::vector<Index> counts = std::move(confusion_).total(add_counts);
    table_.communicator().combine(counts, Communicator::Operation::sum);
    Vector weights(counts.size());
    for (Index at = 0; at < confusion_size_; ++at)
        weights[at] = units_.own[at / classes_].real(counts[at]);
    const Shape square{classes_, classes_};
    metrics.set("confusion",
                table_.schema().weighted
                    ? Array(std::span<const double>(weights).first(classes_ * classes_), square)
                    : Array(std::span<const Index>(counts).first(classes_ * classes_), square));
    add_class_scores({classes_ + 1, classes_, std::move(weights)},
                     options_.undefined_is_nan ? NAN : 0, metrics);
}

void Scores::finish(const std::string& kind, Record& metrics) {
    const Vector sums = reduce_block_partials(table_, block_sums_, merge_in_one_unit);
    metrics.set("scored_on", kind);
    metrics.set("scored_rows", static_cast<Index>(sums[scored_rows]));
    if (table_.schema().weighted) metrics.set("scored_weight", sums[scored_weight]);
    if (classes_ == 0) return finish_regression(sums, metrics);
    metrics.set("error", sums[loss] / sums[scored_weight]);
    metrics.set("log_loss", sums[log_loss] / sums[scored_weight]);
    metrics.set("brier", sums[brier_loss] / sums[scored_weight]);
    finish_confusion(metrics);
    while (roc_.end_pass(table_.communicator())) {
        for_each_prediction(table_, predictor_,
                            [&](const Block& block, const double* raw) { roc_.add(block, raw); });
    }
    roc_.finish(metrics);
    calibration_.finish(table_.communicator(), metrics);
}

void Scores::complete(const std::string& kind, Record& metrics) {
    Record all;
    finish(kind, all);
    for (const auto& [name, array] : all.entries()) {
        if (!metrics.contains(name)) metrics.put(name, array);
    }
}

void for_each_prediction(const Table& table, RowMap map,
                         const std::function<void(const Block&, const double* raw)>& use,
                         const std::function<std::optional<Error>(Range blocks)>& after_piece) {
    map = followed_by(std::move(map), [&](const Block& block, const RowOutputs& out) {
        use(block, out.get<double>(0));
    });
    // Outputs need only last from one sweep to the next.
    const Index buffer_bytes = Index{map.sweeps > 1 ? 8 : 1} << 20;
    const auto take = [&, size = table.partition().block_rows()](const RowPiece& piece) {
        const Range blocks = piece.rows.empty()
                                 ? Range()
                                 : Range{piece.rows.begin / size, ceil_div(piece.rows.end, size)};
        return after_piece ? after_piece(blocks) : std::nullopt;
    };
    table.communicator().agree_on(for_each_piece(table, {map}, buffer_bytes, take));
}

void score_table(const Table& table, const RowMap& map, const std::string& kind, Record& metrics,
                 const ScoreOptions& options) {
    Scores scores(table, map, options);
    for_each_prediction(table, map,
                        [&](const Block& block, const double* raw) { scores.add(block, raw); });
    scores.finish(kind, metrics);
}

std::optional<std::string> scored_on(const Record& metrics) {
    return metrics.get<std::optional<std::string>>("scored_on");
}

bool has_all_scores(const Record& metrics) {
    return metrics.contains("mae") || metrics.contains("log_loss");
}

}  // namespace shoal
