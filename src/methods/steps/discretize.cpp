#include <fmt/format.h>

#include <cmath>

#include "learn/columns.hpp"
#include "learn/plots/plot_parts.hpp"
#include "methods/steps/step_parts.hpp"
#include "methods/trees/model/ensemble.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/selection.hpp"
#include "statistics/quantiles.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

DecisionTree::Options cutting_tree(Index bins) {
    return {{.min_leaf = 1, .bins = 4096}, DecisionTree::Criterion::entropy, bins};
}

/// The splits of a tree on the one column, grown best-first.
Vector cuts_by_entropy(Context context, const Table& table, Index column,
                       const ColumnSummary& figures, Index bins) {
    const MappedTable alone(table, pick_columns({column}, table.schema().precision),
                            {table.schema().features[column]});
    const auto is_known = [](const Block& block, std::uint8_t* draws) {
        for (Index i = 0; i < block.rows(); ++i)
            draws[i] = std::isnan(block.features(i, 0)) || block.weight(i) == 0 ? 0 : 1;
    };
    context.checkpoints = nullptr;
    Record unused;
    const TreeEnsemble model = DecisionTree::fit(
        context, SubsetTable(alone, is_known, figures.count, false), cutting_tree(bins), unused);
    const trees::Tree tree = trees::read_tree(model, 0);
    Vector cuts;
    for (Index node = 0; node < tree.size(); ++node) {
        if (tree.feature[node] >= 0) cuts.push_back(std::nextafter(tree.value[node], HUGE_VAL));
    }
    std::ranges::sort(cuts);
    return cuts;
}

/// Collective. Drops the cuts that begin an empty bin, as quantiles of repeated values can.
Discretize::Model without_empty_bins(const Table& table, const Discretize::Model& model) {
    const std::vector<Index> counts =
        count_over(table, std::ssize(model.cuts), [&](const Block& block, std::span<Index> above) {
            for (Index at = 0; at < block.rows() * table.columns(); ++at) {
                const Index j = at % table.columns();
                const double x = block.features(at / table.columns(), j);
                const Index bin =
                    std::ranges::upper_bound(model.cuts_of(j), x) - model.cuts_of(j).begin();
                if (bin > 0 && !std::isnan(x)) ++above[model.starts[j] + bin - 1];
            }
        });
    Discretize::Model kept;
    for (Index j = 0; j < table.columns(); ++j) {
        for (Index cut = model.starts[j]; cut < model.starts[j + 1]; ++cut) {
            if (counts[cut] > 0) kept.cuts.push_back(model.cuts[cut]);
        }
        kept.starts.push_back(std::ssize(kept.cuts));
    }
    return kept;
}

Vector inner_shares(Index bins) {
    Vector shares = counting_from(1, bins - 1);
    for (double& share : shares) share /= static_cast<double>(bins);
    return shares;
}

}  // namespace

void Discretize::Options::describe(OptionList& options) {
    options.choice(
        "by", by, {"width", "frequency", "entropy"},
        "Equal widths, equal numbers of rows, or the cuts that tell most about the target");
    options.integer("bins", bins, "Most bins for a column").at_least(2).at_most(1024);
}

void Discretize::Model::serialize(Archive& archive) {
    archive("cuts", cuts);
    archive("starts", starts);
}

bool Discretize::Model::fits(const Schema& schema) const {
    return std::ssize(starts) == schema.width() + 1 && starts.front() == 0 &&
           starts.back() == std::ssize(cuts) && std::ranges::is_sorted(starts);
}

Traits Discretize::traits() {
    Traits traits =
        steps::step_traits("discretize", "A step: the number of each value's bin, from 0",
                           "--by frequency --bins 4", Traits::Step::learned);
    traits.reads_target = true;
    return traits;
}

Footprint Discretize::footprint(const Table& table, const Options& options) {
    const Index figures = steps::figures_bytes(table, {});
    if (options.by == By::width) return {figures, 1};
    if (options.by == By::frequency) return {figures + quantile_bytes(table, options.bins)};
    if (!table.schema().target) throw input_error("discretize by entropy needs --target");
    const TableOutline alone(table.team(),
                             table.schema().with_features({{"x"}}, table.schema().precision),
                             table.partition(), table.rows());
    return {figures + DecisionTree::footprint(alone, cutting_tree(options.bins)).bytes};
}

Discretize::Model Discretize::fit(Context& context, const Table& table, const Options& options,
                                  Record& /*metrics*/) {
    const Grouping weighted{.needs_weight = true};
    std::vector<ColumnSummary> figures = steps::weighted_figures(table, weighted);
    for (Index j = 0; j < table.columns(); ++j) {
        if (table.schema().features[j].is_category() ||
            figures[j].is_constant(table.schema().precision))
            figures[j] = {};
    }
    const Vector shares = inner_shares(options.bins);
    const Matrix quantiles =
        options.by == By::frequency ? exact_quantiles(table, figures, shares, weighted) : Matrix();

    Model model;
    std::optional<Loop> loop;
    if (options.by == By::entropy) loop.emplace(context, "column", model, table.columns());
    for (Index j = std::ssize(model.starts) - 1; j < table.columns(); ++j) {
        const ColumnSummary& own = figures[j];
        Vector cuts;
        if (own.least < own.most && options.by == By::entropy)
            cuts = cuts_by_entropy(context, table, j, own, options.bins);
        for (Index i = 0;
             i < std::ssize(shares) && own.least < own.most && options.by != By::entropy; ++i) {
            double cut = options.by == By::width ? std::lerp(own.least, own.most, shares[i])
                                                 : quantiles(j, i);
            if (cut == own.least)
                cut = std::nextafter(cut, HUGE_VAL);  // a frequent minimum gets its own bin
            if (cuts.empty() || cut > cuts.back()) cuts.push_back(cut);
        }
        model.cuts.insert(model.cuts.end(), cuts.begin(), cuts.end());
        model.starts.push_back(std::ssize(model.cuts));
        if (loop) loop->step(j + 1);
    }
    return options.by == By::frequency ? without_empty_bins(table, model) : model;
}

RowMap Discretize::predictor(const Model& model, const Schema& schema, Precision precision,
                             Index /*memory*/) {
    return map_values(
        schema.width(), precision, [&model, &schema](const Block&, Index, Index j, double x) {
            const auto cuts = model.cuts_of(j);
            return std::isnan(x) || schema.features[j].is_category()
                       ? x
                       : static_cast<double>(std::ranges::upper_bound(cuts, x) - cuts.begin());
        });
}

namespace {

Listing cut_listing(const Discretize::Model& model, const Schema& schema) {
    Listing listing{.rows = {{"column", "bins", "cuts"}}, .ends_in_list = true};
    for (const Index j : number_columns(schema)) {
        std::vector<std::string> cuts;
        for (const double cut : model.cuts_of(j)) cuts.push_back(brief(cut));
        listing.rows.push_back(
            {schema.features[j].name, std::to_string(cuts.size() + 1), listed(cuts, 8)});
    }
    return listing;
}

}  // namespace

void Discretize::summarize(const Model& model, const Schema& schema, const Record& /*metrics*/,
                           Summary& summary) {
    summary.line("Each number becomes the count of its column's cuts that are at or below it");
    std::vector<Summary::Cells> rows = cut_listing(model, schema).rows;
    const bool is_cut = std::ssize(rows) > 1 + Summary::most_rows;
    if (is_cut) rows.resize(1 + Summary::most_rows);
    summary.table(rows, "<><");
    if (is_cut) summary.line("  The rest are in /model/cuts.");
}

void Discretize::plot(const Model& model, const Schema& schema, const Record& /*metrics*/,
                      const RowSample& /*sample*/, Plots& plots) {
    plots.headline("cuts", format_count(std::ssize(model.cuts)));
    plots.add({"Bins", cut_listing(model, schema)});
}

}  // namespace shoal
