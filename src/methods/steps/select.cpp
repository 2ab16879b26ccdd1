#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/columns.hpp"
#include "learn/fitted_steps.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/validation/fold_fit.hpp"
#include "learn/validation/ranking.hpp"
#include "methods/steps/column_merits.hpp"
#include "methods/steps/step_parts.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/learners.hpp"
#include "shoal/methods/trees.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

const OptionList::Words selection_names{"variance", "correlation", "information", "forward",
                                        "forest"};

Index count_to_keep(const Select::Options& options, const Schema& schema) {
    return options.keep.value_or(ceil_div(schema.width(), 2));
}

std::unique_ptr<Learner> judge_for(const Select::Options& options, const Schema& schema) {
    const char* usual = schema.classes() == 0     ? "linear"
                        : schema.has_categories() ? "logistic"
                                                  : "lda";
    std::unique_ptr<Learner> judge = make_learner(options.with.empty() ? usual : options.with);
    if (!judge->traits().needs_target)
        throw input_error(fmt::format("select: {} predicts no target", options.with));
    if (schema.has_categories() && !judge->traits().takes_categories)
        throw input_error(
            fmt::format("select: {} takes no categories. Put --step dummies first", options.with));
    return judge;
}

/// Collective. The judge's cross-validated MSE or Brier loss on these columns, or infinity if it
/// fails.
double loss_with(Context context, const Learner& judge, const Table& table, const Folds& folds,
                 const std::vector<Index>& columns, std::string& failure) {
    const std::vector<Column> chosen = chosen_schema(table.schema(), columns).features;
    const MappedTable narrow(
        table,
        checked(pick_columns(columns, table.schema().precision), chosen, "the input",
                judge.traits().name, judge.traits().takes_missing),
        chosen);
    context.checkpoints = nullptr;
    const bool has_classes = table.schema().classes() > 0;
    Vector errors;
    const Learner* const candidate = &judge;
    if (const auto trials = has_classes
                                ? std::vector<Trial>()
                                : judge.cross_validate(context, narrow, folds, {&candidate, 1});
        !trials.empty())
        errors = trials[0].errors;
    FoldTables tables(narrow, folds);
    while (std::ssize(errors) < folds.count()) {
        tables.turn_to(std::ssize(errors));
        const Outcome outcome =
            fit_fold(context, judge, tables, has_classes ? Loss::brier : Loss::mse, {});
        if (!outcome.failure.empty()) {
            failure = outcome.failure;
            return HUGE_VAL;
        }
        errors.push_back(outcome.error);
    }
    return FoldMean(errors).mean;
}

struct ForwardState {
    std::vector<Index> added;
    Vector losses;

    void serialize(Archive& archive) {
        archive("added", added);
        archive("losses", losses);
    }
};

/// Adds the column that lowers the loss most, again and again.
std::vector<Index> select_forward(Context& context, const Table& table,
                                  const Select::Options& options, Record& metrics) {
    const std::unique_ptr<Learner> judge = judge_for(options, table.schema());
    const Folds folds(table, {.folds = std::min<Index>(5, table.rows())},
                      context.random.stream("selection"));
    const Index keep = count_to_keep(options, table.schema());
    ForwardState state;
    Loop loop(context, "column", state, keep);
    while (std::ssize(state.added) < keep) {
        std::pair<double, Index> best{HUGE_VAL, -1};
        std::string failure;
        for (Index j = 0; j < table.columns(); ++j) {
            if (std::ranges::count(state.added, j) > 0) continue;
            std::vector<Index> columns = state.added;
            columns.push_back(j);
            const double loss = loss_with(context, *judge, table, folds, columns, failure);
            if (loss < best.first) best = {loss, j};
        }
        if (best.second < 0)
            throw input_error("select cannot judge any further column: " + failure);
        state.added.push_back(best.second);
        state.losses.push_back(best.first);
        loop.step(std::ssize(state.added));
    }
    metrics.set("added", state.added);
    metrics.set("losses", state.losses);
    return state.added;
}

Vector merits_of(Context& context, const Table& table, Select::By by) {
    if (by == Select::By::variance) return steps::variances_of(table);
    if (by == Select::By::correlation) return steps::correlations_with_target(table);
    if (by == Select::By::information) return steps::information_on_target(table);
    Context own = context;
    own.checkpoints = nullptr;
    return in_one_step(context, "forest", [&] {
        Record metrics;
        Forest::fit(own, table, {.importance = Forest::Importance::permutation}, metrics);
        return metrics.get<Vector>("importance");
    });
}

}  // namespace

void Select::Options::describe(OptionList& options) {
    options.choice("by", by, selection_names,
                   "A column's variance; its correlation or mutual information with the target; "
                   "forward selection by cross-validation; or a forest's importance");
    options.integer("keep", keep, "Columns to keep. Default: half").at_least(1);
    options
        .text("with", with,
              "The method that forward selection fits. Default: linear, lda, or with categories "
              "logistic")
        .called("METHOD");
}

std::vector<Index> Select::Model::columns() const {
    std::vector<Index> chosen;
    for (Index j = 0; j < std::ssize(kept); ++j) {
        if (kept[j] != 0) chosen.push_back(j);
    }
    return chosen;
}

bool Select::Model::fits(const Schema& schema) const {
    return std::ssize(kept) == schema.width() && !columns().empty();
}

Traits Select::traits() {
    Traits traits =
        steps::step_traits("select", "A step: the columns that are worth most",
                           "--target y --by information --keep 3", Traits::Step::learned);
    traits.reads_target = true;
    return traits;
}

Footprint Select::footprint(const Table& table, const Options& options) {
    const std::string& by = selection_names[static_cast<std::size_t>(options.by)];
    if (options.keep > table.columns())
        throw input_error(fmt::format("select cannot keep {} of {}", *options.keep,
                                      counted(table.columns(), "column")));
    if (options.by != By::variance && !table.schema().target)
        throw input_error(fmt::format("select by {} needs --target", by));
    if (options.by <= By::correlation && table.schema().has_categories())
        throw input_error(fmt::format(
            "a category has no {}. Select by information or forest, or put --step dummies first",
            by));
    if (options.by == By::forest) return Forest::footprint(table, {});
    if (options.by != By::forward) return {steps::merit_bytes(table)};
    const Schema widest = table.schema().with_features(step_columns(options, table.schema()),
                                                       table.schema().precision);
    return {judge_for(options, table.schema())
                ->footprint(TableOutline(table.team(), widest, table.partition(), table.rows()))
                .bytes};
}

Select::Model Select::fit(Context& context, const Table& table, const Options& options,
                          Record& metrics) {
    metrics.set("by", selection_names[static_cast<std::size_t>(options.by)]);
    std::vector<Index> order(table.columns());
    if (options.by == By::forward) {
        order = select_forward(context, table, options, metrics);
    } else {
        const Vector merits = merits_of(context, table, options.by);
        metrics.set("merits", merits);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](Index j) { return -merits[j]; });
    }
    Model model{std::vector<std::int8_t>(table.columns())};
    for (Index i = 0; i < count_to_keep(options, table.schema()); ++i) model.kept[order[i]] = 1;
    return model;
}

RowMap Select::predictor(const Model& model, const Schema& /*schema*/, Precision precision,
                         Index /*memory*/) {
    return pick_columns(model.columns(), precision);
}

/// Only a fit can tell which columns are kept. For planning memory, assume the costliest: those
/// with the most levels.
std::vector<Column> Select::step_columns(const Options& options, const Schema& schema) {
    std::vector<Column> columns = schema.features;
    std::ranges::stable_sort(columns, {},
                             [](const Column& column) { return -std::ssize(column.levels); });
    columns.resize(std::min(schema.width(), count_to_keep(options, schema)));
    return columns;
}

std::vector<Column> Select::step_columns(const Model& model, const Schema& schema) {
    return chosen_schema(schema, model.columns()).features;
}

void Select::summarize(const Model& model, const Schema& schema, const Record& metrics,
                       Summary& summary) {
    const std::vector<std::string> names = chosen_schema(schema, model.columns()).names();
    summary.line(fmt::format("Kept {} of {}, by {}: {}", names.size(),
                             counted(schema.width(), "column"), metrics.get<std::string>("by"),
                             listed(names)));
}

void Select::plot(const Model& model, const Schema& schema, const Record& metrics,
                  const RowSample& /*sample*/, Plots& plots) {
    plots.headline("columns kept", fmt::format("{} of {}", model.columns().size(), schema.width()));
    if (metrics.contains("merits"))
        return plots.add(ranked_bars("What each column is worth", metrics.get<std::string>("by"),
                                     schema.names(), metrics.get<Vector>("merits")));
    Series losses = curve(metrics.get<Vector>("losses"), 1);
    for (const Index j : metrics.get<std::vector<Index>>("added"))
        losses.labels.push_back(j >= 0 && j < schema.width() ? "with " + schema.features[j].name
                                                             : "");
    plots.add({"Forward selection",
               Chart{{"columns", Axis::Kind::whole_numbers}, {"cross-validated loss"}, {losses}}});
}

}  // namespace shoal
