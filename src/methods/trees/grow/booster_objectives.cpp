// The parts of `Booster` for a regression whose loss is not the squared one.
//
// A quantile's loss has no curvature. So its tree is fitted to the slopes, which say only on which
// side of the prediction a row lies, and each leaf then gets the quantile of its residuals
// (Friedman, 2001). The Poisson loss takes Newton steps on the logarithm of the mean.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <mutex>

#include "core/ordered_bits.hpp"
#include "learn/row_losses.hpp"
#include "methods/trees/grow/booster.hpp"
#include "methods/trees/split/thread_shares.hpp"
#include "shoal/core/text.hpp"

namespace shoal::trees {

void Booster::set_quantile_residuals(Range range, double* losses) {
    const Objective& objective = options_.objective;
    const double quantile = objective.quantile;
    const bool is_absolute = objective.kind == Objective::Kind::absolute;
    const double factor = std::ldexp(is_absolute ? 2.0 : 1.0, -loss_exponent_);
    for (Index i = range.begin; i < range.end; ++i) {
        const double residual = residuals_[i] = coded_.target()[i] - scores_[i];
        // A row that is met exactly pulls neither way, as happens where many targets are equal.
        slopes_[i] = (residual > 0 ? quantile : 0) + (residual < 0 ? quantile - 1 : 0);
        *losses++ = pinball_loss(factor * residual, quantile);
    }
}

Vector Booster::quantiles_of(const Vector& values, std::span<const std::uint32_t> rows,
                             std::span<const Range> groups) {
    const Team& team = coded_.table().team();
    ranked_.resize(rows.size());
    for_each_run(team, {0, std::ssize(rows)}, [&](Range run) {
        for (Index at = run.begin; at < run.end; ++at)
            ranked_[at] = {values[rows[at]], coded_.frame().weight(rows[at])};
    });
    return group_quantiles(team, ranked_, groups, options_.objective.quantile);
}

double Booster::target_quantile() {
    std::vector<std::uint32_t> rows = all_rows_;
    std::erase_if(rows, [&](std::uint32_t row) { return is_held_[row] != 0; });
    return quantiles_of(coded_.target(), rows, std::array{Range{0, std::ssize(rows)}}).front();
}

Vector Booster::quantile_steps() {
    std::vector<Range> groups;
    for (const Node& leaf : grower_.leaves()) groups.push_back(leaf.samples);
    Vector steps = quantiles_of(residuals_, order_, groups);
    for (std::size_t at = 0; at < steps.size(); ++at) {
        const Node& leaf = grower_.leaves()[at];
        steps[at] = leaf.count() == 0 ? 0 : steps[at] * ridge_share(leaf);
    }
    return steps;
}

void Booster::require_counts() const {
    const Communicator& ranks = coded_.table().communicator();
    const Vector& y = coded_.target();
    const Index negatives =
        ranks.combined(std::ranges::count_if(y, [](double count) { return count < 0; }),
                       Communicator::Operation::sum);
    const std::string& name = coded_.source().schema().target.value().name;
    if (negatives > 0) {
        const double least = from_ordered_bits(ranks.combined(
            ordered_bits(y.empty() ? 0 : std::ranges::min(y)), Communicator::Operation::min));
        throw input_error(fmt::format(
            "--objective poisson needs counts or rates, and {} is negative in {}, down to {}. "
            "Leave those out with --where, or choose another objective",
            name, counted(negatives, "row"), format_real(least)));
    }
    if (mean_target_ == 0) {
        throw input_error(fmt::format(
            "--objective poisson needs some count above 0, and {} is 0 in all training rows",
            name));
    }
}

/// A hessian is an expected count, so a ridge of one row is that of one event. Where the targets
/// are tiny rates it would outweigh them all, and so is cut to the mean of those above 0.
double Booster::ridge_rows_for_counts() const {
    std::array<Index, 2> rows{};  // all that train, and those above 0
    for (Index i = 0; i < coded_.rows(); ++i) {
        rows[0] += is_held_[i] == 0 ? 1 : 0;
        rows[1] += is_held_[i] == 0 && coded_.target()[i] > 0 ? 1 : 0;
    }
    coded_.table().communicator().combine(rows, Communicator::Operation::sum);
    return std::min(1.0,
                    mean_target_ * static_cast<double>(rows[0]) / static_cast<double>(rows[1]));
}

void Booster::set_count_residuals(Range range, double* losses) {
    const double factor = std::ldexp(1.0, -loss_exponent_);
    for (Index i = range.begin; i < range.end; ++i) {
        const double count = coded_.target()[i];
        const double mean = std::exp(scores_[i]);
        residuals_[i] = count - mean;
        *losses++ = poisson_deviance(factor * count, factor * mean);
    }
}

/// A row's gradient is its residual, and its hessian is its mean. Neither has a bound, so each tree
/// gets the fixed point that just holds the largest of them.
int Booster::set_count_derivatives() {
    const Team& team = coded_.table().team();
    const Frame& frame = coded_.frame();
    const auto mean_of = [&](Index row) { return coded_.target()[row] - residuals_[row]; };
    const auto share_of = [&, per_unit = 1 / static_cast<double>(frame.unit_weight)](Index row) {
        return static_cast<double>(frame.weight(row)) * per_unit;
    };
    const Range all{0, std::ssize(training_rows_)};

    std::mutex mutex;
    double largest = 0x1p-900;  // so that no factor overflows
    for_each_run(team, all, [&](Range run) {
        double own = 0;
        for (const std::uint32_t row : std::span(training_rows_).subspan(run.begin, run.size()))
            own = std::max(own, share_of(row) * std::max(residuals_[row], mean_of(row)));
        const std::lock_guard lock(mutex);
        largest = std::max(largest, own);
    });
    const auto exponent = static_cast<int>(
        team.communicator().combined(std::ilogb(largest) + 1, Communicator::Operation::max));

    set_penalties(exponent);
    const double unit =
        std::ldexp(derivative_unit() * static_cast<double>(frame.unit_weight), -exponent);
    for_each_run(team, all, [&](Range run) {
        for (const std::uint32_t row : std::span(training_rows_).subspan(run.begin, run.size())) {
            const double weight = share_of(row) * unit;
            derivatives_[row] = {static_cast<Index>(residuals_[row] * weight / 2),
                                 static_cast<Index>(mean_of(row) * weight) + 1};
        }
    });
    return exponent;
}

/// The loss of a leaf is least at log(1 + Newton's step). Each leaf takes the shorter of the two:
/// upwards, Newton's step overshoots by far for a large count, and downwards, the least loss of a
/// leaf of zeros lies at minus infinity.
Vector Booster::count_steps() const {
    Vector steps = newton_steps();
    for (double& step : steps) step = step > 0 ? std::log1p(step) : step;
    coded_.table().communicator().broadcast_bytes(  // CPUs differ in a logarithm's last bit
        std::as_writable_bytes(std::span(steps)));
    return steps;
}

}  // namespace shoal::trees
