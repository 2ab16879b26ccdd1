#include <fmt/format.h>

#include "learn/scores.hpp"
#include "methods/trees/grow/booster.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using namespace trees;

struct BoostingState {
    GrownTrees trees;
    Vector training_curve;  // the loss before the first round, and after each
    Vector validation_curve;
    std::string objective;  // empty for the squared loss, as in an earlier release's checkpoint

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
        if (archive.loading()) objective.clear();
        archive.optional("objective", objective);
    }
};

Vector predictions_from(const Vector& scores, const TreeEnsemble& model) {
    const Index width = std::ssize(model.start);
    const Index outputs = std::max<Index>(model.classes, 1);
    const Index rows = std::ssize(scores) / width;
    Vector predictions(rows * outputs);
    for (Index i = 0; i < rows; ++i)
        std::copy_n(&scores[i * width], width, &predictions[i * outputs]);
    scores_to_predictions(model, predictions.data(), rows);
    return predictions;
}

/// What stands before the target's name.
std::string predicted_of(const Objective& objective) {
    if (objective.kind == Objective::Kind::poisson) return "the Poisson mean of ";
    if (objective.kind == Objective::Kind::absolute) return "the median of ";
    return objective.predicts_quantile() ? fmt::format("the {} quantile of ", objective.quantile)
                                         : "";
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
        .at_most(1e6)
        .formerly("6");
    options.real("rate", rate, "The share of each tree that is added").above(0).at_most(10);
    options
        .parsed(
            "objective", [this](std::string_view text) { objective = Objective::parse(text); },
            [this] { return objective.text(); },
            "The loss of a regression: squared predicts the mean, absolute the median, poisson a "
            "mean count, and quantile:Q the value that the share Q of the rows lie below")
        .called("LOSS");
    describe_shape(options, "10, and for a quantile 20 or more").formerly("20");
    options
        .real("ridge", ridge,
              "Added to a leaf's summed hessian, in its value and in the gain. Default: the mean "
              "weight of a row, and 0 for a quantile")
        .at_least(0)
        .called("L")
        .formerly("0");
    options
        .real("min-hessian", min_hessian,
              "The least summed hessian of a leaf. Default: for classes, the mean weight of a row")
        .at_least(0)
        .called("H")
        .formerly("0");
    options.real("subsample", subsample, "The share of the rows that each round draws")
        .above(0)
        .at_most(1)
        .called("SHARE");
    options.integer("mtry", mtry, "Columns drawn for each tree. Default: all").at_least(1);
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
    options.column(
        "group", group, Option::ColumnUse::folds,
        "With --validation, rows with the same value in this column are held out together");
}

Traits Boosting::traits() {
    return {"boosting",
            "Small trees, each fitted to the residuals of those before",
            "--target y --trees 1000 --splits 15 --validation 0.1",
            true,
            true,
            true};
}

Traits Boosting::traits(const Options& options) {
    Traits own = traits();
    own.objective = options.objective;
    own.always_regresses = options.objective != Objective();  // counts are no classes
    return own;
}

Traits Boosting::traits(const Model& model) {
    Options options;
    options.objective = model.objective;
    return traits(options);
}

Footprint Boosting::footprint(const Table& table, const Options& options) {
    require_columns_to_draw(table, options.mtry);
    const Index classes = table.schema().classes();
    if (classes > 0 && options.objective != Objective()) {
        throw input_error(
            fmt::format("--objective {} needs a number, and the target has classes. See --task",
                        options.objective.text()));
    }
    const EncodedOutline encoded(table, options);
    const Index number_bytes = options.objective == Objective() ? 70 : 86;
    Footprint footprint =
        tree_footprint(encoded, options, classes > 0 ? 42 + 32 * classes : number_bytes);
    // Optional memory: a row-major copy of the codes, each leaf's histograms, and the trees.
    const Index histograms =
        24 * ceil_div(encoded.columns(), encoded.partition().ranks()) * options.bins;
    footprint.cache_bytes = encoded.partition().most_rows() * round_up(encoded.columns(), 8) +
                            (options.splits + 4) * histograms +
                            options.trees * std::max<Index>(classes, 1) *
                                (1024 + 8 * encoded.columns() + 40 * options.splits);
    return footprint;
}

Boosting::Model Boosting::fit(Context& context, const Table& table, const Options& options,
                              Record& metrics) {
    const auto coded = code_table(context, table, options, {options.validation, options.group});
    Booster booster(context, *coded, options);
    const Index width = booster.width();
    const bool validates = options.validation.has_value();

    const std::string objective = options.objective == Objective() ? "" : options.objective.text();
    BoostingState state{.trees = {context, table, context.spare_memory / 4},
                        .objective = objective};
    Loop loop(context, "round", state, options.trees,
              validates ? Progress::Length::at_most : Progress::Length::exact);
    if (state.objective != objective) {  // an earlier release's checkpoint does not list the option
        throw input_error(
            "the checkpoint is of a job without --objective. Leave that out, or remove the "
            "checkpoint to start afresh")
            .as(ErrorKind::checkpoint);
    }
    Vector best_scores = validates ? booster.scores() : Vector();
    for (Index tree = 0; tree < state.trees.size(); ++tree) {  // restored from a checkpoint
        booster.add_known_tree(state.trees.at(tree).tree, tree % width);
        if (validates && tree + 1 == state.best_round() * width) best_scores = booster.scores();
    }
    const Booster::Losses first = booster.update_residuals();
    if (state.training_curve.empty()) state.note(first, validates);

    const auto has_patience = [&] {
        return state.rounds() - state.best_round() < options.patience;
    };
    while (state.rounds() < options.trees && has_patience()) {
        for (Index score = 0; score < width; ++score)
            state.trees.append(booster.add_new_tree(state.rounds(), score));
        state.note(booster.update_residuals(), validates);
        if (validates && state.best_round() == state.rounds()) best_scores = booster.scores();
        if (!has_patience()) loop.mark_last();
        loop.step(
            state.rounds(),
            fmt::format(
                "loss {:.5g}",
                booster.in_true_units(
                    {(validates ? state.validation_curve : state.training_curve).back()})[0]));
    }

    if (state.training_curve.back() > 1.01 * state.training_curve.front())
        context.log.warn("the training loss has grown. Lower --rate");

    Model model{.classes = table.schema().classes(),
                .start = booster.start(),
                .objective = options.objective};
    model.encodings.assign(coded->encodings().begin(), coded->encodings().end());
    Vector gains(coded->table().columns());
    for (Index tree = 0; tree < state.best_round() * width; ++tree) {
        const GrownTree grown = state.trees.at(tree);
        count_tree(model, grown.tree);
        add_partials(gains, grown.gains);
    }
    state.trees.serve(model);
    keep_training_predictions(
        context, *coded,
        [&] { return predictions_from(validates ? best_scores : booster.scores(), model); }, model,
        metrics);
    metrics.set("trees", state.best_round());
    metrics.set("training_curve", booster.in_true_units(state.training_curve));
    metrics.set("importance",
                normalized(by_source_column(gains, table.columns(), model.encodings)));
    if (validates) {
        const Vector curve = booster.in_true_units(state.validation_curve);
        metrics.set("validation_curve", curve);
        metrics.set("validation_loss", curve[state.best_round()]);
    }
    return model;
}

void Boosting::summarize(const Model& model, const Schema& schema, const Record& metrics,
                         Summary& summary) {
    summary.line(fmt::format("Boosting for {}{}: {}", predicted_of(model.objective),
                             schema.target->name, counted(metrics.get<Index>("trees"), "round")));
    if (metrics.contains("validation_loss")) {
        summary.line(fmt::format("On the validation rows, which chose that number: {} {}",
                                 boosting_loss_name(model),
                                 format_real(metrics.get<double>("validation_loss"))));
    }
    summarize_scores(metrics, schema.target->levels, summary);
    summarize_importance(metrics, schema, "importance", summary);
}

}  // namespace shoal
