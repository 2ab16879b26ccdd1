#include "shoal/methods/knn.hpp"

#include <fmt/format.h>

#include "learn/scores.hpp"
#include "methods/knn/neighbor_search.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

void NearestNeighbors::Options::describe(OptionList& options) {
    options.integer("k", k, "Number of neighbours").at_least(1).at_most(1e4);
    options.parsed(
        "metric", [this](std::string_view text) { metric = Metric::named(text); },
        [this] { return metric ? metric->name() : ""; },
        "The distance: euclidean, manhattan, chebyshev, minkowski:P or cosine. Default: euclidean, "
        "or for a corpus cosine");
}

void NearestNeighbors::Model::serialize(Archive& archive) {
    archive("k", k);
    archive("metric", metric);
    archive("training", rows);
}

bool NearestNeighbors::Model::fits(const Schema& schema) const {
    return schema.target && rows.fits(schema) && rows.target.size > 0 && k >= 1 && k <= rows.size();
}

Traits NearestNeighbors::traits() {
    return {.name = "knn",
            .purpose = "The vote or the mean of the k nearest rows, exactly",
            .example = "--target y --step standardize --k 7",
            .needs_target = true};
}

Traits NearestNeighbors::traits(const Options& options) {
    Traits own = traits();
    const Metric::Kind kind = options.metric.value_or(Metric()).kind;
    own.takes_sparse = kind == Metric::Kind::euclidean || kind == Metric::Kind::cosine;
    return own;
}

Traits NearestNeighbors::traits(const Model& model) {
    Traits own = traits();
    own.takes_sparse = model.rows.is_sparse();
    return own;
}

Footprint NearestNeighbors::footprint(const Table& table, const Options& options) {
    if (options.k > table.rows())
        throw input_error(fmt::format("--k is {}, but there are only {}", options.k,
                                      counted(table.rows(), "row")));
    return {
        .bytes = StoredRows::bytes_for(table) +
                 traveling_bytes(table, knn::Neighbors::size_for(options.k)),
        .passes = 3,
        .advice = "--step pca makes the rows shorter",
        .has_shortcut = true,
        .shortcut_bytes = 8 * table.partition().most_rows() * knn::Neighbors::size_for(options.k)};
}

NearestNeighbors::Model NearestNeighbors::fit(Context& context, const Table& table,
                                              const Options& options, Record& metrics) {
    const PassProgress progress(context.log, table.team(), "storing rows");
    Model model{options.k, options.metric_for(table.schema()), StoredRows::of(table)};
    if (options.k > model.rows.size())
        throw input_error(fmt::format("--k is {}, but only {} have any weight", options.k,
                                      counted(model.rows.size(), "row")));
    metrics.set("stored_rows", model.rows.size());
    return model;
}

RowMap NearestNeighbors::predictor(const Model& model, const Schema& schema, Precision precision,
                                   Index /*memory*/) {
    QueryTask search = knn::neighbor_search(model.metric, model.k);
    search.outputs = {raw_prediction(schema.classes())};
    search.finish = [k = model.k, classes = schema.classes()](
                        const Block& block, const double* states, const RowOutputs& out) {
        for (Index i = 0; i < block.rows(); ++i)
            knn::Neighbors::vote(states + i * knn::Neighbors::size_for(k), k, classes,
                                 out.get<double>(0) + i * std::max<Index>(classes, 1));
    };
    return traveling_queries(model.rows, std::move(search), precision);
}

void NearestNeighbors::summarize(const Model& model, const Schema& schema, const Record& metrics,
                                 Summary& summary) {
    summary.line(fmt::format("{} by the {} nearest of {}, in the {} distance", schema.target->name,
                             model.k, counted(model.rows.size(), "row"), model.metric.name()));
    if (scored_on(metrics))
        summary.line(
            "A training row is its own nearest neighbour, so only 'shoal cv' gives a fair error.");
    summarize_scores(metrics, schema.target->levels, summary);
}

}  // namespace shoal
