#include "shoal/methods/ann.hpp"

#include <fmt/format.h>

#include <cmath>

#include "algebra/minimizer.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/householder.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/scores.hpp"
#include "methods/ann/objective.hpp"
#include "methods/ann/warm_up.hpp"
#include "methods/linear/terms.hpp"
#include "shoal/core/text.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

constexpr Index remembered_steps = 10;

/// The progress of training from one random start.
struct Training {
    Vector weights;  // those of the epoch with the least `merit`
    double merit = HUGE_VAL;
    Index best_epoch = 0;
    Vector training_curve;
    Vector validation_curve;

    Index epochs() const { return std::ssize(training_curve) - 1; }

    void serialize(Archive& archive) {
        archive("weights", weights);
        archive("merit", merit);
        archive("best_epoch", best_epoch);
        archive("training_curve", training_curve);
        archive("validation_curve", validation_curve);
    }
};

/// Only the root rank's copy is updated.
struct TrainingState {
    Training so_far;
    Minimizer minimizer;
    Vector descent;  // the current weights of plain gradient descent (--rate)
    bool has_ended = false;

    void serialize(Archive& archive) {
        archive("so_far", so_far);
        archive("minimizer", minimizer);
        archive("descent", descent);
        archive("has_ended", has_ended);
    }
};

void take_epoch(const ann::Objective& objective, const NeuralNetwork::Options& options,
                ann::Objective::Value value, TrainingState& state) {
    Training& training = state.so_far;
    const Vector point = options.rate ? state.descent : state.minimizer.trial();
    const bool is_first = training.training_curve.empty();
    if (is_first && options.validation && std::isnan(value.validation + value.training))
        throw input_error("--validation leaves no rows with weight on one side");
    if (!std::isfinite(value.total) && (is_first || options.rate))
        throw input_error(options.rate
                              ? "gradient descent overflowed. Lower --rate, or leave it out"
                              : "the loss overflows. Rescale the target");

    bool is_accepted = true;
    if (options.rate) {
        kernels::add_scaled(-*options.rate, value.gradient.data(), state.descent.data(),
                            std::ssize(point));
    } else {
        const Index steps = state.minimizer.steps();
        state.minimizer.advance(value.total, std::move(value.gradient), [&](Vector gradient) {
            return objective.precondition(std::move(gradient));
        });
        is_accepted = state.minimizer.steps() > steps;
    }
    training.training_curve.push_back(is_accepted ? value.training
                                                  : training.training_curve.back());
    if (options.validation)
        training.validation_curve.push_back(is_accepted ? value.validation
                                                        : training.validation_curve.back());
    const double merit = options.validation ? value.validation : value.total;
    if (is_accepted && merit < training.merit) {
        training.weights = point;
        training.merit = merit;
        training.best_epoch = training.epochs();
    }
    state.has_ended =
        training.epochs() >= options.epochs ||
        (!options.rate && state.minimizer.has_settled(1e-10)) ||
        (options.validation && training.epochs() - training.best_epoch >= options.patience);
}

Training train(Context& context, const Table& table, const ann::Objective& objective,
               const NeuralNetwork::Options& options, const Random& random) {
    TrainingState state;
    Loop loop(context, "epoch", state, options.epochs, Progress::Length::at_most);
    if (state.descent.empty() && state.minimizer.trial().empty()) {
        if (options.rate) {
            state.descent = objective.start(random);
        } else {
            const ann::WarmUp warm_up(table, objective, random.stream("warm-up"));
            state.minimizer = {warm_up.run(context, objective.start(random)), remembered_steps};
        }
    }
    const Communicator& ranks = table.communicator();
    for (bool has_ended = state.has_ended; !has_ended;) {
        ann::Objective::Value value =
            objective.at(options.rate ? state.descent : state.minimizer.trial());
        const double loss = value.training;
        has_ended = ranks.from_root([&] {
            take_epoch(objective, options, std::move(value), state);
            return state.has_ended;
        });
        loop.step(std::max<Index>(0, state.so_far.epochs()), fmt::format("loss {:.5g}", loss));
    }
    return ranks.from_root([&] { return state.so_far; });
}

struct NetworkRestarts {
    Index done = 0;
    Training best;

    void serialize(Archive& archive) {
        archive("done", done);
        archive("best", best);
    }
};

}  // namespace

void NeuralNetwork::Options::describe(OptionList& options) {
    options.integer("hidden", hidden, "Sigmoid units").at_least(1).at_most(1e5);
    options
        .real("decay", decay,
              "Adds this times the squared weights, but not the biases, to the sum of the rows' "
              "losses. Default: the inputs over 100, or over 1,000 in a regression")
        .at_least(0);
    options.integer("epochs", epochs, "Most passes over the rows, each one step").at_least(0);
    options.integer("restarts", restarts, "Starts to try. The least loss wins").at_least(1);
    options.choice("loss", loss, {"deviance", "brier"},
                   "Of classes. A regression uses the squared error");
    options
        .real("rate", rate,
              "Plain gradient descent on the mean loss, with this step. Default: L-BFGS, which "
              "needs none")
        .above(0);
    options
        .real("validation", validation,
              "Hold out this share of the rows, and keep the weights that do best on them")
        .above(0)
        .at_most(0.9);
    options
        .integer("patience", patience,
                 "With --validation: stop after this many epochs with no gain")
        .at_least(1);
    options.column(
        "group", group, Option::ColumnUse::folds,
        "With --validation, rows with the same value in this column are held out together");
}

void NeuralNetwork::Model::serialize(Archive& archive) {
    archive("center", center);
    archive("scale", scale);
    archive("hidden_weights", hidden_weights);
    archive("output_weights", output_weights);
}

bool NeuralNetwork::Model::fits(const Schema& schema) const {
    const Index terms = std::ssize(linear::term_names(schema));
    return schema.target && std::ssize(center) == terms && std::ssize(scale) == terms &&
           hidden_weights.rows() == terms + 1 && hidden_weights.columns() > 0 &&
           output_weights.rows() == hidden_weights.columns() + 1 &&
           output_weights.columns() == std::max<Index>(schema.classes(), 1);
}

Traits NeuralNetwork::traits() {
    return {.name = "ann",
            .purpose = "A neural network with one hidden layer of sigmoid units",
            .example = "--target y --hidden 50 --validation 0.1",
            .takes_categories = true,
            .needs_target = true};
}

Footprint NeuralNetwork::footprint(const Table& table, const Options& options) {
    if (options.loss == Loss::brier && table.schema().classes() == 0)
        throw input_error("the Brier loss needs classes as the --target");
    const Index p = std::ssize(linear::term_names(table.schema()));
    const Index size =
        kernels::NetworkShape{p, options.hidden, std::max<Index>(table.schema().classes(), 1)}
            .size();
    const Index whitened = std::min<Index>(p, 2048);
    return {.bytes = reduction_bytes(table, size + whitened * whitened / 2) +
                     8 * size * (6 * remembered_steps + table.team().threads()) +
                     40 * whitened * whitened + scatter_moving_bytes(table, whitened) +
                     ann::WarmUp::bytes_for(table, p) +
                     linear::term_block_bytes(table, p + 3 * options.hidden),
            .advice = "Fewer --hidden units need less"};
}

NeuralNetwork::Model NeuralNetwork::fit(Context& context, const Table& table,
                                        const Options& options, Record& metrics) {
    const linear::TermTable terms(table);
    const ann::Objective objective(*terms, options, context.random.stream("validation"));
    NetworkRestarts state;
    Loop loop(context, "restart", state, options.restarts);
    while (state.done < options.restarts) {
        Training training = train(context, *terms, objective, options,
                                  context.random.stream("start").stream(state.done));
        if (training.merit < state.best.merit) state.best = std::move(training);
        loop.step(++state.done);
    }
    const Training& best = state.best;
    metrics.set("epochs", best.epochs());
    metrics.set("training_curve", best.training_curve);
    if (options.validation) {
        metrics.set("validation_curve", best.validation_curve);
        metrics.set("validation_loss", best.merit);
    }
    Model model = objective.model_of(best.weights);
    score_table(table, predictor(model, table.schema(), table.schema().precision, 0), "training",
                metrics);
    return model;
}

RowMap NeuralNetwork::predictor(const Model& model, const Schema& schema, Precision precision,
                                Index /*memory*/) {
    const kernels::NetworkShape shape{std::ssize(model.center), model.hidden_weights.columns(),
                                      model.output_weights.columns()};
    const Index classes = schema.classes();
    Vector weights(model.hidden_weights.values().begin(), model.hidden_weights.values().end());
    weights.insert(weights.end(), model.output_weights.values().begin(),
                   model.output_weights.values().end());
    // In a regression the target's offset and scale are applied in double, outside the network. In
    // float, a large mean would cost digits and a large scale could overflow.
    double offset = 0;
    double unit = 1;
    if (classes == 0) {
        offset = std::exchange(weights.back(), 0.0);
        const std::span outgoing = std::span(weights).subspan(shape.first_layer());
        unit = std::max(1e-300, std::abs(std::ranges::max(
                                    outgoing, {}, [](double value) { return std::abs(value); })));
        for (double& value : outgoing) value /= unit;
    }
    const auto network =
        std::make_shared<kernels::Network>(shape, weights, model.center, model.scale, precision);
    const auto predict = [=](const Block& block, const RowOutputs& out) {
        const auto take = [&](Index i, const double* outputs) {
            double* own = out.get<double>(0) + i * shape.outputs;
            for (Index c = 0; c < shape.outputs; ++c) own[c] = offset + unit * outputs[c];
            if (classes > 0) softmax(own, classes);
        };
        kernels::run_network(*network, block.features, take, nullptr);
    };
    return linear::on_columns({{raw_prediction(classes)}, predict}, schema, precision);
}

void NeuralNetwork::summarize(const Model& model, const Schema& schema, const Record& metrics,
                              Summary& summary) {
    summary.line(fmt::format("A network for {} with {} and {}, after {}", schema.target->name,
                             counted(std::ssize(model.center), "input"),
                             counted(model.hidden_weights.columns(), "hidden unit"),
                             counted(metrics.get<Index>("epochs"), "epoch")));
    if (metrics.contains("validation_loss"))
        summary.line("On the validation rows, which chose the weights: loss " +
                     format_real(metrics.get<double>("validation_loss")));
    summarize_scores(metrics, schema.target->levels, summary);
}

void NeuralNetwork::plot(const Model& model, const Schema& /*schema*/, const Record& metrics,
                         const RowSample& /*sample*/, Plots& plots) {
    plots.headline("hidden units", format_count(model.hidden_weights.columns()));
    plots.add(learning_curves("Training", "epoch", "mean loss", metrics));
}

}  // namespace shoal
