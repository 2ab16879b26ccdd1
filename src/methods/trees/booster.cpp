#include "methods/trees/booster.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "kernels/columns.hpp"
#include "learn/scores.hpp"

namespace shoal::trees {

Booster::Booster(const Context& context, const CodedTable& coded, const Boosting::Options& options)
    : coded_(coded),
      options_(options),
      classes_(coded.table().schema().classes()),
      width_(classes_ > 2 ? classes_ : 1),
      rules_(rules_for(coded, options, 20)),
      rows_(coded),
      grower_(coded, context.spare_memory / 2),
      is_held_(coded.rows()),
      residuals_(coded.rows() * width_),
      leaf_of_row_(coded.rows()) {
    rules_.classes = 0;  // every tree is a regression on the residuals
    carries_ = classes_ == 0 && grower_.has_fine_sums(rules_);
    if (carries_) last_residuals_.resize(coded.rows());
    const Random random = context.random.stream("validation");
    for (Index i = 0; i < coded.rows(); ++i) {
        is_held_[i] =
            options.validation && random.uniform(coded.first_row() + i) < *options.validation ? 1
                                                                                              : 0;
        all_rows_.push_back(static_cast<std::uint32_t>(i));
        (is_held_[i] != 0 || coded.frame().weight(i) == 0 ? idle_rows_ : training_rows_)
            .push_back(all_rows_.back());
    }
    start_ = find_start();
    for (Index i = 0; i < coded.rows(); ++i)
        scores_.insert(scores_.end(), start_.begin(), start_.end());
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
    for (double& loss : losses) loss = std::ldexp(loss, 2 * rules_.gain_exponent);
    return losses;
}

GrownTree Booster::add_new_tree(Index score) {
    if (carries_) std::swap(order_, last_order_);
    const BestFirstGrower::Precedent precedent{
        {last_order_.data(), last_residuals_.data()}, leaf_of_row_, std::move(steps_)};
    order_ = training_rows_;
    const BareSamples samples{order_.data(), residuals_.data() + score * coded_.rows()};
    Draft draft = grower_.grow(rules_, samples, std::ssize(order_), options_.splits + 1, false,
                               carries_ ? &precedent : nullptr);
    steps_ = leaf_steps(samples);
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
    for (Index row = 0; row < coded_.rows(); ++row)
        scores_[row * width_ + score] += steps_[leaf_of_row_[row]];
    GrownTree grown = draft.finish(rules_);
    add_tree(grown.tree, score, idle_rows_);
    return grown;
}

Vector Booster::find_start() const {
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
    if (options_.start == Boosting::Start::zero) return Vector(width_);
    if (classes_ == 0) return {sums[2] / sums[0]};
    Vector logs;
    for (Index c = 0; c < classes_; ++c)
        logs.push_back(std::log(std::max(sums[2 + c] / sums[0], 1e-15)));
    if (classes_ == 2) logs = {logs[1] - logs[0]};
    coded_.table().communicator().broadcast(logs);  // CPUs differ in a logarithm's last bit
    return logs;
}

void Booster::set_residuals(Range range, double* losses) {
    const double* y = coded_.target().data();
    if (classes_ == 0) {
        const double* scores = scores_.data();
        double* residuals = residuals_.data();
        const double factor = std::ldexp(1.0, -rules_.gain_exponent);
        for (Index i = range.begin; i < range.end; ++i) {
            const double residual = residuals[i] = y[i] - scores[i];
            *losses++ = (factor * residual) * (factor * residual);
        }
        if (kernels::all_finite({residuals + range.begin, range.size(), 1})) return;
        throw input_error("the residuals overflow. Rescale the target, or lower --rate");
    }
    Vector shares(classes_);
    for (Index i = range.begin; i < range.end; ++i) {
        std::copy_n(&scores_[i * width_], width_, shares.begin());
        scores_to_probabilities(shares.data(), classes_);
        for (Index score = 0; score < width_; ++score) {
            const Index c = classes_ == 2 ? 1 : score;
            residuals_[score * coded_.rows() + i] =
                (static_cast<Index>(y[i]) == c ? 1 : 0) - shares[c];
        }
        *losses++ = -std::log(std::max(shares[static_cast<Index>(y[i])], 1e-300));
    }
}

Vector Booster::leaf_steps(BareSamples samples) const {
    const std::vector<Node>& leaves = grower_.leaves();
    Vector steps;
    for (const Node& leaf : leaves) steps.push_back(leaf.mean());
    if (classes_ == 0) return steps;

    const auto largest = [](const Node& leaf) {
        const double bound = leaf.least == leaf.most ? std::abs(leaf.least)
                                                     : std::abs(leaf.scale.center) +
                                                           std::ldexp(1.0, leaf.scale.exponent);
        return std::max(bound, 0x1p-1000);
    };
    std::vector<Index> curvatures;  // in fixed point, as a share of a bound on |r|
    for (const Node& leaf : leaves) {
        const double factor = 1 / largest(leaf);
        Index& sum = curvatures.emplace_back(0);
        for (Index at = leaf.samples.begin; at < leaf.samples.end; ++at) {
            const Sample sample = samples[at];
            const double size = std::abs(sample.y);
            sum += std::llrint(size * (1 - size) * factor *
                               static_cast<double>(coded_.frame().weight(sample.row)));
        }
    }
    coded_.table().communicator().combine(curvatures, Communicator::Operation::sum);
    const double damping =
        classes_ > 2 ? static_cast<double>(classes_ - 1) / static_cast<double>(classes_) : 1;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
        const double curvature = static_cast<double>(curvatures[i]) /
                                 static_cast<double>(leaves[i].weight(rules_)) * largest(leaves[i]);
        // Rows that are wrong with certainty have no curvature, and would get a step without
        // bound.
        constexpr double longest = 1000;
        steps[i] =
            steps[i] == 0 ? 0 : std::clamp(damping * steps[i] / curvature, -longest, longest);
    }
    return steps;
}

void Booster::add_tree(const Tree& tree, Index score, std::span<const std::uint32_t> rows) {
    const Scratch<std::int32_t> leaves(std::ssize(rows));
    const Walker walker(tree);
    rows_.find_leaves(walker, rows, leaves.data());
    for (Index at = 0; at < std::ssize(rows); ++at)
        walker.add_leaf(leaves[at], 0, 1, &scores_[rows[at] * width_ + score]);
}

}  // namespace shoal::trees
