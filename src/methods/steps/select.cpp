#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "learn/columns.hpp"
#include "learn/fitted_steps.hpp"
#include "learn/plots/grid_plots.hpp"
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

const OptionList::Words selection_names{"variance", "correlation", "information",
                                        "forward",  "forest",      "dispersion"};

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

/// Whether a column's merit follows from its moments, which sparse rows give as well as dense ones.
bool goes_by_moments(Select::By by) {
    return by == Select::By::variance || by == Select::By::correlation ||
           by == Select::By::dispersion;
}

Vector merits_of(Context& context, const Table& table, Select::By by, Record& metrics) {
    if (by == Select::By::dispersion) {
        Vector means;
        Vector dispersions = steps::dispersions_of(table, means);
        metrics.set("means", means);
        return dispersions;
    }
    if (by == Select::By::variance) return steps::variances_of(table);
    if (by == Select::By::correlation) return steps::correlations_with_target(table);
    if (by == Select::By::information) return steps::information_on_target(table);
    Context own = context;
    own.checkpoints = nullptr;
    return in_one_step(context, "forest", [&] {
        Record of_forest;
        Forest::fit(own, table, {.importance = Forest::Importance::permutation}, of_forest);
        return of_forest.get<Vector>("importance");
    });
}

void plot_dispersions(const Select::Model& model, const Schema& schema, const Record& metrics,
                      Plots& plots) {
    constexpr Index most_points = 2500;  // of each colour
    const auto means = metrics.get<Vector>("means");
    auto merits = metrics.get<Vector>("merits");
    if (means.size() != model.kept.size() || merits.size() != model.kept.size()) return;
    std::vector<Series> points{{.name = "left out", .group = 0}, {.name = "kept", .group = 1}};
    const Index kept = std::ssize(model.columns());
    const std::array strides{1 + (schema.width() - kept) / most_points, 1 + kept / most_points};
    std::array<Index, 2> seen{};
    for (Index j = 0; j < schema.width(); ++j) {
        const std::size_t side = model.kept[j] != 0 ? 1 : 0;
        if (seen.at(side)++ % strides.at(side) != 0 || std::isinf(merits[j])) continue;
        points[side].x.push_back(means[j]);
        points[side].y.push_back(merits[j]);
        points[side].labels.push_back(schema.features[j].name);
    }
    plots.add({"Dispersion by mean",
               Chart{{"mean", Axis::Kind::logarithmic}, {"standardised dispersion"}, points},
               std::ranges::max(strides) > 1 ? "A point for each of a sample of the columns."
                                             : "A point for each column that varies."});
    for (double& merit : merits) merit = std::max(merit, 0.0);
    plots.add(ranked_bars("The most variable columns", "standardised dispersion",
                          labels_of_features(schema), merits));
}

}  // namespace

void Select::Options::describe(OptionList& options) {
    options.choice("by", by, selection_names,
                   "A column's variance; its correlation or mutual information with the target; "
                   "forward selection by cross-validation; a forest's importance; or variance over "
                   "mean, standardised among columns of like mean");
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
    traits.takes_sparse = traits.keeps_sparse = true;
    return traits;
}

Traits Select::traits(const Options& options) {
    Traits own = traits();
    own.takes_sparse = own.keeps_sparse = goes_by_moments(options.by);
    return own;
}

Footprint Select::footprint(const Table& table, const Options& options) {
    const std::string& by = selection_names[static_cast<std::size_t>(options.by)];
    if (options.keep > table.columns())
        throw input_error(fmt::format("select cannot keep {} of {}", *options.keep,
                                      counted(table.columns(), "column")));
    if (options.by != By::variance && options.by != By::dispersion && !table.schema().target)
        throw input_error(fmt::format("select by {} needs --target", by));
    for (const Column& column : table.schema().features) {
        if (!goes_by_moments(options.by) || !column.is_category()) continue;
        throw input_error(fmt::format(
            "{} is a category, and a category has no {}. Select by information or forest, or let "
            "--step dummies replace it first",
            column.name, by));
    }
    if (options.by == By::forest) return Forest::footprint(table, {});
    if (goes_by_moments(options.by)) return {steps::merit_bytes(table)};
    if (options.by == By::information) return {steps::information_bytes(table)};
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
        const Vector merits = merits_of(context, table, options.by, metrics);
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
    const std::vector<Index> chosen = model.columns();
    std::vector<Index> place_of(model.kept.size(), -1);
    for (Index place = 0; place < std::ssize(chosen); ++place) place_of[chosen[place]] = place;
    RowMap map = pick_columns(chosen, precision);
    map.keep_sparse = [place_of, width = std::ssize(chosen)](const Block& block) {
        SparseRows rows{width};
        for (Index i = 0; i < block.rows(); ++i) {
            block.sparse->for_each(i, [&](Index j, double x) {
                if (place_of[j] >= 0) rows.add(place_of[j], x);
            });
            rows.end_row();
        }
        return rows;
    };
    // Only the columns that are kept become dense.
    map.apply = [precision, keep = map.keep_sparse, pick = map.apply](const Block& block,
                                                                      const RowOutputs& out) {
        if (!block.sparse) return pick(block, out);
        const SparseRows rows = keep(block);
        Vector row(rows.columns);
        for (Index i = 0; i < rows.rows(); ++i) {
            rows.copy_row(i, row.data());
            store_reals(row, precision, out.get(0), i * rows.columns);
        }
    };
    return map;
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
    if (metrics.contains("means")) return plot_dispersions(model, schema, metrics, plots);
    if (metrics.contains("merits"))
        return plots.add(ranked_bars("What each column is worth", metrics.get<std::string>("by"),
                                     labels_of_features(schema), metrics.get<Vector>("merits")));
    Series losses = curve(metrics.get<Vector>("losses"), 1);
    for (const Index j : metrics.get<std::vector<Index>>("added"))
        losses.labels.push_back(j >= 0 && j < schema.width() ? "with " + schema.features[j].name
                                                             : "");
    plots.add({"Forward selection",
               Chart{{"columns", Axis::Kind::whole_numbers}, {"cross-validated loss"}, {losses}}});
}

}  // namespace shoal
