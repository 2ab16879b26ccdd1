#include "methods/trees/grow/booster.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/log_loss.hpp"
#include "methods/trees/split/packed_histograms.hpp"
#include "methods/trees/split/thread_shares.hpp"

namespace shoal::trees {

namespace {

/// For `Rules::count_bits`. With b bits for the count, and as many to sum the rows, a hessian keeps
/// 62 - 2 b bits. Up to a million rows of equal weight, that is about as fine as a float.
int count_bits_for(const CodedTable& coded) {
    const auto bits =
        static_cast<int>(std::bit_width(static_cast<std::uint64_t>(coded.table().rows())));
    return bits <= 20 ? bits : 0;
}

/// A quantile is noisier than a mean, and the more so the further out it lies. So a leaf should
/// have about three rows beyond it, as far as the table allows.
Index default_min_leaf(const Objective& objective, Index rows) {
    if (!objective.predicts_quantile()) return 10;
    const double tail = std::min(objective.quantile, 1 - objective.quantile);
    return std::max<Index>(20, std::llround(std::min(3 / tail, static_cast<double>(rows) / 20)));
}

bool uses_all_columns(const CodedTable& coded, const Boosting::Options& options) {
    return options.mtry.value_or(coded.source().columns()) == coded.source().columns();
}

}  // namespace

Booster::Booster(const Context& context, const CodedTable& coded, const Boosting::Options& options)
    : coded_(coded),
      options_(options),
      classes_(coded.table().schema().classes()),
      width_(classes_ > 2 ? classes_ : 1),
      random_(context.random),
      rules_(rules_for(coded, options, default_min_leaf(options.objective, coded.table().rows()))),
      loss_exponent_(rules_.gain_exponent),
      rows_(coded),
      grower_(coded, context.spare_memory / 2, uses_all_columns(coded, options)),
      is_held_(coded.held_out()),
      all_rows_(coded.rows()),
      residuals_(coded.rows() * width_),
      derivatives_(classes_ > 0 || is_poisson() ? coded.rows() : 0),
      slopes_(is_quantile() ? coded.rows() : 0),
      leaf_of_row_(coded.rows()) {
    rules_.classes = 0;  // every tree is a regression on the residuals
    rules_.has_hessians = classes_ > 0 || is_poisson();
    if (is_poisson() || is_quantile()) rules_.gain_exponent = 0;  // their trees see no targets
    if (classes_ > 0 && rules_.equal_weights) rules_.count_bits = count_bits_for(coded);
    rules_.equal_weights = rules_.equal_weights && !rules_.has_hessians;
    mean_weight_ = coded.total_weight() / static_cast<double>(coded.table().rows());
    carries_ = !is_quantile() && grower_.has_fine_sums(rules_) && options.subsample == 1 &&
               uses_all_columns(coded, options);
    if (carries_) last_residuals_.resize(coded.rows());
    is_held_.resize(coded.rows());
    std::iota(all_rows_.begin(), all_rows_.end(), 0);
    choose_rows(0);
    start_ = find_start();
    if (is_quantile()) ridge_rows_ = 0;
    if (is_poisson()) ridge_rows_ = ridge_rows_for_counts();
    set_penalties();
    for (Index i = 0; i < coded.rows(); ++i)
        scores_.insert(scores_.end(), start_.begin(), start_.end());
}

/// The factor from the frame's fixed-point weights to those of `Derivatives`. Compact bins can use
/// the room that the frame leaves for a bootstrap. Others are coarser, so that a count can be
/// packed beside them for a few thousand rows.
double Booster::derivative_unit() const {
    const Frame& frame = coded_.frame();
    const Index unit =
        rules_.count_bits > 0 ? Index{1} << (62 - rules_.count_bits) : bin_unit_weight(frame);
    return static_cast<double>(unit) / static_cast<double>(frame.unit_weight);
}

/// The default penalties are multiples of a row's mean weight, so they do not depend on the unit of
/// the weights.
void Booster::set_penalties(int hessian_exponent) {
    const Frame& frame = coded_.frame();
    const auto in_node_units = [&](std::optional<double> given, double default_rows) {
        constexpr double most = 1e40;  // outweighs any table, and no square overflows
        const double fixed =
            given ? std::ldexp(*given, -frame.weight_exponent) : default_rows * mean_weight_;
        return std::min(most, rules_.has_hessians
                                  ? std::ldexp(fixed, -hessian_exponent) * derivative_unit()
                                  : fixed);
    };
    rules_.ridge = in_node_units(options_.ridge, ridge_rows_);
    rules_.least_weight = in_node_units(options_.min_hessian, classes_ > 0 ? 1 : 0);
}

void Booster::choose_rows(Index round) {
    const Random random = random_.stream("subsample").stream(round);
    training_rows_.clear();
    idle_rows_.clear();
    for (const std::uint32_t row : all_rows_) {
        const bool is_drawn = options_.subsample == 1 ||
                              random.uniform(coded_.first_row() + row) < options_.subsample;
        const bool trains = is_drawn && is_held_[row] == 0 && coded_.frame().weight(row) > 0;
        (trains ? training_rows_ : idle_rows_).push_back(row);
    }
}

void Booster::choose_columns(Index tree) {
    Rules drawing = rules_;
    drawing.mtry = options_.mtry.value_or(rules_.mtry);
    Node root{.key = random_.stream("columns").bits(tree)};
    std::vector<Index> columns = draw_columns(drawing, root);
    std::ranges::sort(columns);
    grower_.use_columns(std::move(columns));
}

/// The hessian of the log loss is p (1 - p), which is |r| (1 - |r|). The K scores of a softmax have
/// only K - 1 degrees of freedom, which Friedman's factor allows for.
void Booster::set_derivatives(const double* residuals) {
    const Frame& frame = coded_.frame();
    const double unit = derivative_unit();
    const double factor =
        classes_ > 2 ? static_cast<double>(classes_) / static_cast<double>(classes_ - 1) : 1;
    const Index low_bits = (Index{1} << rules_.count_bits) - 1;
    for_each_run(coded_.table().team(), {0, std::ssize(training_rows_)}, [&](Range run) {
        for (const std::uint32_t row : std::span(training_rows_).subspan(run.begin, run.size())) {
            const double weight = static_cast<double>(frame.weight(row)) * unit;
            const double size = std::abs(residuals[row]);
            // A node's `Scale` maps ±2 to ±1 here, so gradients are halved. The hessian is rounded
            // up, so that no leaf divides by 0.
            derivatives_[row] = {
                static_cast<Index>(residuals[row] * weight / 2),
                (static_cast<Index>(size * (1 - size) * factor * weight) | low_bits) + 1};
        }
    });
}

double Booster::ridge_share(const Node& leaf) const {
    const auto weight = static_cast<double>(leaf.weight(rules_));
    return weight / (weight + rules_.ridge);
}

Vector Booster::newton_steps() const {
    // With no ridge, rows that are wrong with certainty would get a step without bound.
    constexpr double longest = 1000;
    Vector steps;
    for (const Node& leaf : grower_.leaves()) {
        // A small --subsample may draw no row.
        const double step = leaf.count() == 0 ? 0 : leaf.mean() * ridge_share(leaf);
        steps.push_back(classes_ > 0 ? std::clamp(step, -longest, longest) : step);
    }
    return steps;
}

Booster::Losses Booster::update_residuals() {
    if (carries_) std::swap(residuals_, last_residuals_);
    const Vector sums = coded_.reduce_rows(4, [&](Range range, Partial partial) {
        const Scratch<double> losses(range.size());
        set_residuals(range, losses.data());
        if (!options_.validation && coded_.frame().weights == nullptr) {
            partial[0] = std::reduce(losses.data(), losses.data() + range.size());
            partial[1] = static_cast<double>(range.size());
            return;
        }
        double loss = 0;
        double total = 0;
        for (Index i = range.begin; i < range.end; ++i) {
            const double weight = static_cast<double>(coded_.frame().weight(i)) * 0x1p-62;
            if (is_held_[i] != 0) {
                partial[2] += weight * losses[i - range.begin];
                partial[3] += weight;
            } else {
                loss += weight * losses[i - range.begin];
                total += weight;
            }
        }
        partial[0] = loss;
        partial[1] = total;
    });
    return {sums[0] / sums[1], sums[2] / sums[3]};
}

Vector Booster::in_true_units(Vector losses) const {
    const int power = is_poisson() || is_quantile() ? 1 : 2;
    for (double& loss : losses) loss = std::ldexp(loss, power * loss_exponent_);
    return losses;
}

GrownTree Booster::add_new_tree(Index round, Index score) {
    if (options_.subsample < 1 && score == 0) choose_rows(round);
    if (!uses_all_columns(coded_, options_)) choose_columns(round * width_ + score);
    if (carries_) std::swap(order_, last_order_);
    const BestFirstGrower::PreviousTree previous_tree{
        {last_order_.data(), last_residuals_.data()}, leaf_of_row_, std::move(steps_)};
    order_ = training_rows_;
    BareSamples samples{order_.data(), residuals_.data() + score * coded_.rows()};
    if (classes_ > 0) set_derivatives(samples.y);
    const int hessian_exponent = is_poisson() ? set_count_derivatives() : 0;
    if (rules_.has_hessians) samples.derivatives = derivatives_.data();
    if (is_quantile()) samples.y = slopes_.data();
    Draft draft = grower_.grow(rules_, samples, std::ssize(order_), options_.splits + 1, false,
                               carries_ ? &previous_tree : nullptr);
    steps_ = is_quantile() ? quantile_steps() : is_poisson() ? count_steps() : newton_steps();
    for (std::size_t leaf = 0; leaf < steps_.size(); ++leaf) {
        const Node& node = grower_.leaves()[leaf];
        const double exact = options_.rate * steps_[leaf];
        const double step = steps_[leaf] = carries_ ? grower_.in_whole_units(node, exact) : exact;
        draft.set_leaf_value(node.number, step);
        for (const std::uint32_t row : samples.rows_in(node.samples))
            leaf_of_row_[row] = static_cast<std::uint32_t>(leaf);
    }
    for (const std::uint32_t row : idle_rows_)
        leaf_of_row_[row] = static_cast<std::uint32_t>(steps_.size());
    steps_.push_back(0);
    for_each_run(coded_.table().team(), {0, coded_.rows()}, [&](Range run) {
        for (Index row = run.begin; row < run.end; ++row)
            scores_[row * width_ + score] += steps_[leaf_of_row_[row]];
    });
    GrownTree grown = draft.finish(rules_);
    if (is_poisson()) {  // the gains of all trees must have one unit
        for (double& gain : grown.gains)
            gain = std::ldexp(gain, hessian_exponent - std::ilogb(mean_target_));
    }
    add_tree(grown.tree, score, idle_rows_);
    return grown;
}

Vector Booster::find_start() {
    const Vector sums =
        coded_.reduce_rows(2 + std::max<Index>(classes_, 1), [&](Range range, Partial partial) {
            for (Index i = range.begin; i < range.end; ++i) {
                // Fixed-point weights times this add up to under 1, so no sum overflows.
                const double weight = static_cast<double>(coded_.frame().weight(i)) * 0x1p-62;
                const double y = coded_.target()[i];
                partial[is_held_[i]] += weight;
                if (is_held_[i] == 0)
                    partial[2 + (classes_ > 0 ? static_cast<Index>(y) : 0)] +=
                        classes_ > 0 ? weight : weight * y;
            }
        });
    if (options_.validation && (sums[0] == 0 || sums[1] == 0)) {
        throw input_error(fmt::format("--validation {} leaves no rows to {}", *options_.validation,
                                      sums[0] == 0 ? "train on" : "validate on"));
    }
    mean_target_ = sums[2] / sums[0];
    if (is_poisson()) require_counts();
    if (options_.start == Boosting::Start::zero) return Vector(width_);
    if (is_quantile()) return {target_quantile()};
    if (classes_ == 0 && !is_poisson()) return {mean_target_};
    Vector logs;
    if (is_poisson()) logs.push_back(std::log(mean_target_));
    for (Index c = 0; c < classes_; ++c)
        logs.push_back(std::log(std::max(sums[2 + c] / sums[0], 1e-15)));
    if (classes_ == 2) logs = {logs[1] - logs[0]};
    coded_.table().communicator().broadcast(logs);  // CPUs differ in a logarithm's last bit
    return logs;
}

void Booster::set_squared_residuals(Range range, double* losses) {
    const double* y = coded_.target().data();
    const double* scores = scores_.data();
    double* residuals = residuals_.data();
    const double factor = std::ldexp(1.0, -loss_exponent_);
    for (Index i = range.begin; i < range.end; ++i) {
        const double residual = residuals[i] = y[i] - scores[i];
        *losses++ = (factor * residual) * (factor * residual);
    }
}

void Booster::set_residuals(Range range, double* losses) {
    const double* y = coded_.target().data();
    if (classes_ == 0) {
        if (is_quantile()) {
            set_quantile_residuals(range, losses);
        } else if (is_poisson()) {
            set_count_residuals(range, losses);
        } else {
            set_squared_residuals(range, losses);
        }
        if (kernels::all_finite({residuals_.data() + range.begin, range.size(), 1})) return;
        throw input_error("the residuals overflow. Rescale the target, or lower --rate");
    }
    if (classes_ == 2) {
        return kernels::binary_residuals(y + range.begin, scores_.data() + range.begin,
                                         range.size(), residuals_.data() + range.begin, losses);
    }
    Vector shares(classes_);
    for (Index i = range.begin; i < range.end; ++i) {
        std::copy_n(&scores_[i * width_], width_, shares.begin());
        scores_to_probabilities(shares.data(), classes_);
        for (Index c = 0; c < width_; ++c)
            residuals_[c * coded_.rows() + i] = (static_cast<Index>(y[i]) == c ? 1 : 0) - shares[c];
        *losses++ = -std::log(std::max(shares[static_cast<Index>(y[i])], 1e-300));
    }
}

void Booster::add_tree(const Tree& tree, Index score, std::span<const std::uint32_t> rows) {
    const Scratch<std::int32_t> leaves(std::ssize(rows));
    const Walker walker(tree);
    rows_.find_leaves(walker, rows, leaves.data());
    for (Index at = 0; at < std::ssize(rows); ++at)
        walker.add_leaf(leaves[at], 0, 1, &scores_[rows[at] * width_ + score]);
}

}  // namespace shoal::trees
