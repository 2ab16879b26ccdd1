#include "methods/embeddings/landmarks.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/distance/distances.hpp"
#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"
#include "statistics/moments.hpp"
#include "table/rows/sampling.hpp"

namespace shoal {
namespace embeddings {
namespace {

using Similarity = LandmarkEmbedding::Similarity;

constexpr Index usual_landmarks = 1000;
const std::vector<std::string> similarity_names{"rbf", "poly", "linear", "squared distance"};

RowMap by_inner_products(const LandmarkEmbedding::Model& model) {
    const Index m = model.landmarks.rows();
    Matrix factor = transposed(model.landmarks);
    // Centring changes no score of a linear kernel, and keeps its digits.
    Vector origin(factor.rows());
    for (Index j = 0; j < factor.rows() && model.similarity == Similarity::linear; ++j) {
        origin[j] = std::accumulate(factor.row(j).begin(), factor.row(j).end(), 0.0) /
                    static_cast<double>(m);
        for (double& value : factor.row(j)) value -= origin[j];
    }
    const auto products = std::make_shared<kernels::AffineMap>(factor, origin);
    return {{features_output(m, Precision::float64)},
            [=, &model](const Block& block, const RowOutputs& out) {
                kernels::apply_map_in_double(*products, block.features, out.get<double>(0));
                if (model.similarity == Similarity::linear) return;
                for (double& value : std::span(out.get<double>(0), block.rows() * m)) {
                    const double base = model.gamma * value + 1;
                    value = base;
                    for (Index power = 1; power < model.degree; ++power) value *= base;
                }
            }};
}

RowMap by_distances(const LandmarkEmbedding::Model& model) {
    const auto panel = std::make_shared<kernels::PointPanel>(model.metric, model.landmarks.view());
    const Index m = panel->size();
    return {{features_output(m, Precision::float64)},
            [=, &model](const Block& block, const RowOutputs& out) {
                const Scratch<double> point(panel->columns() + 1);
                const Scratch<double> distances(panel->room());
                for (Index i = 0; i < block.rows(); ++i) {
                    panel->prepare(block.features, i, point.data());
                    panel->distances(point.data(), distances.data());
                    if (model.similarity == Similarity::rbf) {
                        kernels::exponentials(distances.data(), m, -model.gamma);
                    } else if (model.metric != Metric()) {
                        kernels::expand_distances(model.metric, distances.data(), m);
                        for (double& value : distances.first(m)) value *= value;
                    }
                    std::copy_n(distances.data(), m, out.get<double>(0) + i * m);
                }
            }};
}

}  // namespace

void describe_landmarks(OptionList& options, std::optional<Index>& landmarks) {
    options
        .integer("landmarks", landmarks,
                 fmt::format("Rows that stand for all. Default: all up to {} rows, and else {}",
                             LandmarkEmbedding::most_exact_rows, usual_landmarks))
        .at_least(2)
        .at_most(2e4);
}

Index count_landmarks(const Table& table, std::optional<Index> asked, Index components) {
    const Index count =
        std::min(table.rows(), asked.value_or(table.rows() <= LandmarkEmbedding::most_exact_rows
                                                  ? table.rows()
                                                  : usual_landmarks));
    if (components >= count)
        throw input_error(
            fmt::format("--components is {}, and must be below the number of rows or landmarks, {}",
                        components, count));
    return count;
}

Footprint landmark_footprint(const Table& table, Index landmarks) {
    return {.bytes = 8 * landmarks *
                     (4 * landmarks + 4 * table.columns() +
                      2 * table.team().threads() * table.partition().block_rows()),
            .passes = 3,
            .advice = "Fewer --landmarks need less"};
}

Matrix choose_landmarks(const Context& context, const Table& table, Index count, Index components,
                        Record& metrics) {
    column_moments(table);
    std::vector<Index> rows = random_rows(table, count + 1, context.random.stream("landmarks"));
    metrics.set("exact", std::ssize(rows) <= count);
    rows.resize(std::min(count, std::ssize(rows)));
    if (components >= std::ssize(rows))
        throw input_error(fmt::format("--components is {}, but only {} have any weight", components,
                                      counted(std::ssize(rows), "row")));
    std::ranges::sort(rows);
    metrics.set("landmarks", std::ssize(rows));
    return fetch_rows(table, rows);
}

RowMap similarities(const LandmarkEmbedding::Model& model) {
    return model.similarity == Similarity::poly || model.similarity == Similarity::linear
               ? by_inner_products(model)
               : by_distances(model);
}

Matrix similarities_of_landmarks(const LandmarkEmbedding::Model& model) {
    Matrix all(model.landmarks.rows(), model.landmarks.rows());
    map_features(similarities(model), {.features = model.landmarks.view()}, all.data());
    if (!kernels::all_finite(all.view()))
        throw input_error("the similarities of the rows overflow. Put --step standardize first");
    return all;
}

}  // namespace embeddings

void LandmarkEmbedding::Model::serialize(Archive& archive) {
    const std::vector<std::string>& names = embeddings::similarity_names;
    std::string name = names[static_cast<std::size_t>(similarity)];
    archive("kernel", name);
    if (std::ranges::count(names, name) == 0) throw input_error("'" + name + "' is no kernel");
    similarity = static_cast<Similarity>(std::ranges::find(names, name) - names.begin());
    archive("gamma", gamma);
    archive("degree", degree);
    archive("metric", metric);
    archive("landmarks", landmarks);
    archive("center", center);
    archive("projection", projection);
    archive("eigenvalues", eigenvalues);
}

bool LandmarkEmbedding::Model::fits(const Schema& schema) const {
    return landmarks.columns() == schema.width() && std::ssize(center) == landmarks.rows() &&
           projection.rows() == landmarks.rows() && !projection.empty() &&
           std::ssize(eigenvalues) == projection.columns() && degree <= 16;
}

RowMap LandmarkEmbedding::predictor(const Model& model, const Schema& /*schema*/,
                                    Precision /*precision*/, Index /*memory*/) {
    return chained(embeddings::similarities(model),
                   affine_row_map("scores", Precision::float64, {model.projection, model.center}));
}

std::vector<Column> LandmarkEmbedding::step_columns(const Model& model, const Schema& /*schema*/) {
    return numbered_columns("kpc", model.projection.columns());
}

void LandmarkEmbedding::summarize(const Model& model, const Schema& /*schema*/,
                                  const Record& metrics, Summary& summary) {
    const bool is_scaling = model.similarity == Similarity::squared_distance;
    summary.line(
        is_scaling
            ? fmt::format("Classical scaling of the {} distance", model.metric.name())
            : fmt::format("Kernel PCA with the {} kernel{}",
                          embeddings::similarity_names[static_cast<std::size_t>(model.similarity)],
                          model.similarity == Similarity::linear
                              ? ""
                              : ", gamma " + format_real(model.gamma)));
    summary.line(metrics.get<bool>("exact")
                     ? "It is exact: every row is a landmark."
                     : fmt::format("It is approximate: {} stand for all rows{}. See --landmarks.",
                                   counted(model.landmarks.rows(), "landmark"),
                                   is_scaling ? "" : " (Nyström)"));
    if (is_scaling && metrics.get<double>("negative_share") > 1e-6)
        summary.line(
            fmt::format("No space has just these distances: negative eigenvalues make {} of all.",
                        percent(metrics.get<double>("negative_share"))));
    const auto shares = metrics.list<Vector>("variance_ratio", std::ssize(model.eigenvalues));
    std::vector<Summary::Cells> rows{{"component", "variance", "share"}};
    for (Index i = 0; i < std::min(std::ssize(shares), Summary::most_rows); ++i)
        rows.push_back({std::to_string(i), format_real(model.eigenvalues[i]), percent(shares[i])});
    summary.line();
    summary.table(rows);
}

void LandmarkEmbedding::plot(const Model& model, const Schema& schema, const Record& metrics,
                             const RowSample& sample, Plots& plots) {
    const auto shares = metrics.get<Vector>("variance_ratio");
    plots.headline("share of the variance that the components keep",
                   percent(std::accumulate(shares.begin(), shares.end(), 0.0)));
    plots.headline(metrics.get<bool>("exact") ? "rows, exactly" : "landmarks",
                   format_count(model.landmarks.rows()));
    plot_sampled_scores(sample, schema, "component ", plots);
    plots.add(ranked_bars("Components", "share of the variance",
                          numbered("component ", std::ssize(shares)), shares));
}

}  // namespace shoal
