#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "kernels/columns.hpp"
#include "learn/scores.hpp"
#include "methods/trees/grow_best_first.hpp"
#include "methods/trees/training.hpp"

namespace shoal {
namespace {

using namespace trees;

/// The scores of this rank's rows, and the steps of gradient boosting on them (Friedman, 2001).
class Booster {
public:
    Booster(const Context& context, const CodedTable& coded, const Boosting::Options& options)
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
                options.validation && random.uniform(coded.first_row() + i) < *options.validation
                    ? 1
                    : 0;
            all_rows_.push_back(static_cast<std::uint32_t>(i));
            (is_held_[i] != 0 || coded.frame().weight(i) == 0 ? idle_rows_ : training_rows_)
                .push_back(all_rows_.back());
        }
        start_ = find_start();
        for (Index i = 0; i < coded.rows(); ++i)
            scores_.insert(scores_.end(), start_.begin(), start_.end());
    }

    Index width() const { return width_; }
    const Vector& start() const { return start_; }
    const Vector& scores() const { return scores_; }

    struct Losses {
        double training;
        double validation;
    };

    /// Collective. Computes the residuals of the present scores, and their MSE or mean log loss.
    Losses update_residuals() {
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

    /// Collective. Fits a tree to the residuals of one score, and adds it to that score.
    GrownTree add_new_tree(Index score) {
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
            const double step = steps_[leaf] =
                carries_ ? grower_.in_whole_units(node, exact) : exact;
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

    void add_known_tree(const Tree& tree, Index score) { add_tree(tree, score, all_rows_); }

private:
    /// The mean, the log-odds, or the logarithms of the classes' shares.
    Vector find_start() const {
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
            throw input_error(fmt::format("--validation {} leaves no rows to {}",
                                          *options_.validation,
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

    void set_residuals(Range range, double* losses) {
        const double* y = coded_.target().data();
        if (classes_ == 0) {
            const double* scores = scores_.data();
            double* residuals = residuals_.data();
            for (Index i = range.begin; i < range.end; ++i) {
                const double residual = residuals[i] = y[i] - scores[i];
                *losses++ = residual * residual;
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

    /// Collective. The mean residual of each leaf or, for classes, one Newton step: that mean over
    /// the mean of p (1 - p), which is |r| (1 - |r|).
    Vector leaf_steps(BareSamples samples) const {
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
                                     static_cast<double>(leaves[i].weight(rules_)) *
                                     largest(leaves[i]);
            // Rows that are wrong with certainty have no curvature, and would get a step without
            // bound.
            constexpr double longest = 1000;
            steps[i] =
                steps[i] == 0 ? 0 : std::clamp(damping * steps[i] / curvature, -longest, longest);
        }
        return steps;
    }

    void add_tree(const Tree& tree, Index score, std::span<const std::uint32_t> rows) {
        const Scratch<std::int32_t> leaves(std::ssize(rows));
        const Walker walker(tree);
        rows_.find_leaves(walker, rows, leaves.data());
        for (Index at = 0; at < std::ssize(rows); ++at)
            walker.add_leaf(leaves[at], 0, 1, &scores_[rows[at] * width_ + score]);
    }

    const CodedTable& coded_;
    const Boosting::Options& options_;
    Index classes_;
    Index width_;
    Rules rules_;
    CodedRows rows_;
    BestFirstGrower grower_;
    std::vector<std::uint8_t> is_held_;  // for validation
    std::vector<std::uint32_t> all_rows_;
    std::vector<std::uint32_t> training_rows_;
    std::vector<std::uint32_t> idle_rows_;
    Vector start_;
    Vector scores_;                     // rows x width
    Vector residuals_;                  // width x rows
    std::vector<std::uint32_t> order_;  // the training rows, by leaf
    std::vector<std::uint32_t> leaf_of_row_;
    Vector steps_;  // of the last tree's leaves

    bool carries_ = false;  // the last tree's histograms over to the next, which takes these two
    Vector last_residuals_;
    std::vector<std::uint32_t> last_order_;
};

struct BoostingState {
    GrownTrees trees;
    Vector training_curve;  // the start, and then each round
    Vector validation_curve;

    Index rounds() const { return std::ssize(training_curve) - 1; }
    Index best_round() const {
        return validation_curve.empty()
                   ? rounds()
                   : std::ranges::min_element(validation_curve) - validation_curve.begin();
    }
    void note(const Booster::Losses& losses, bool validates) {
        training_curve.push_back(losses.training);
        if (validates) validation_curve.push_back(losses.validation);
    }
    void serialize(Archive& archive) {
        archive("trees", trees);
        archive("training_curve", training_curve);
        archive("validation_curve", validation_curve);
    }
};

Vector predictions_from(const Vector& scores, Index width, Index classes) {
    if (classes == 0) return scores;
    const Index rows = std::ssize(scores) / width;
    Vector probabilities(rows * classes);
    for (Index i = 0; i < rows; ++i) {
        std::copy_n(&scores[i * width], width, &probabilities[i * classes]);
        scores_to_probabilities(&probabilities[i * classes], classes);
    }
    return probabilities;
}

}  // namespace

void Boosting::Options::describe(OptionList& options) {
    options
        .integer("trees", trees,
                 "Rounds. With more than two classes, a round grows a tree for each")
        .at_least(1)
        .at_most(1e7);
    options.integer("splits", splits, "Splits in each tree, grown best-first")
        .at_least(1)
        .at_most(1e6);
    options.real("rate", rate, "The share of each tree that is added").above(0).at_most(10);
    describe_shape(options, "20");
    options.choice("start", start, {"mean", "zero"}, "The prediction before the first tree");
    options
        .real("validation", validation,
              "Hold out this share of the rows, and keep the round that does best on them")
        .above(0)
        .at_most(0.9)
        .called("SHARE");
    options
        .integer("patience", patience,
                 "With --validation, stop after this many rounds without a gain")
        .at_least(1);
}

Traits Boosting::traits() {
    return {"boosting",
            "Small trees, each fitted to the residuals of those before",
            "--target y --trees 1000 --splits 15 --validation 0.1",
            true,
            true,
            true};
}

Footprint Boosting::footprint(const Table& table, const Options& options) {
    const Index classes = table.schema().classes();
    Footprint footprint = tree_footprint(table, options, classes > 0 ? 25 + 32 * classes : 69);
    // Given room: the codes again by rows, each leaf's histograms, and the trees.
    const Index histograms =
        24 * ceil_div(table.columns(), table.partition().ranks()) * options.bins;
    footprint.cache_bytes = table.partition().most_rows() * round_up(table.columns(), 8) +
                            (options.splits + 4) * histograms +
                            options.trees * std::max<Index>(classes, 1) *
                                (1024 + 8 * table.columns() + 40 * options.splits);
    return footprint;
}

Boosting::Model Boosting::fit(Context& context, const Table& table, const Options& options,
                              Record& metrics) {
    const auto coded = code_table(context, table, options);
    Booster booster(context, *coded, options);
    const Index width = booster.width();
    const bool validates = options.validation.has_value();

    BoostingState state{{context, table, context.spare_memory / 4}};
    Loop loop(context, "round", state, options.trees,
              validates ? Progress::Length::at_most : Progress::Length::exact);
    Vector best_scores = validates ? booster.scores() : Vector();
    for (Index tree = 0; tree < state.trees.size(); ++tree) {  // of a checkpoint
        booster.add_known_tree(state.trees.at(tree).tree, tree % width);
        if (validates && tree + 1 == state.best_round() * width) best_scores = booster.scores();
    }
    const Booster::Losses first = booster.update_residuals();
    if (state.training_curve.empty()) state.note(first, validates);

    while (state.rounds() < options.trees &&
           state.rounds() - state.best_round() < options.patience) {
        for (Index score = 0; score < width; ++score)
            state.trees.append(booster.add_new_tree(score));
        state.note(booster.update_residuals(), validates);
        if (validates && state.best_round() == state.rounds()) best_scores = booster.scores();
        loop.step(state.rounds(),
                  fmt::format("loss {:.5g}",
                              (validates ? state.validation_curve : state.training_curve).back()));
    }

    Model model{.classes = table.schema().classes(), .start = booster.start()};
    Vector gains(table.columns());
    for (Index tree = 0; tree < state.best_round() * width; ++tree) {
        const GrownTree grown = state.trees.at(tree);
        count_tree(model, grown.tree);
        add_partials(gains, grown.gains);
    }
    state.trees.serve(model);
    keep_predictions(
        *coded, predictions_from(validates ? best_scores : booster.scores(), width, model.classes),
        "training", model, metrics);
    metrics.set("trees", state.best_round());
    metrics.set("training_curve", state.training_curve);
    metrics.set("importance", normalized(gains));
    if (validates) {
        metrics.set("validation_curve", state.validation_curve);
        metrics.set("validation_loss", state.validation_curve[state.best_round()]);
    }
    return model;
}

void Boosting::summarize(const Model& model, const Schema& schema, const Record& metrics,
                         Summary& summary) {
    summary.line(fmt::format("Boosting for {}: {}", schema.target->name,
                             counted(metrics.get<Index>("trees"), "round")));
    if (metrics.contains("validation_loss")) {
        summary.line(fmt::format("On the validation rows, which chose that number: {} {}",
                                 model.classes > 0 ? "log loss" : "MSE",
                                 format_real(metrics.get<double>("validation_loss"))));
    }
    summarize_scores(metrics, schema.target->levels, summary);
    summarize_importance(metrics, schema, "importance", summary);
}

}  // namespace shoal
