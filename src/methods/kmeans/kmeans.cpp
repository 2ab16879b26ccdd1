#include "shoal/methods/kmeans.hpp"

#include <fmt/format.h>

#include <cmath>
#include <mutex>
#include <numeric>

#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/sparse.hpp"
#include "kernels/distance/nearest.hpp"
#include "kernels/distance/tally.hpp"
#include "learn/agreement.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/cluster_plots.hpp"
#include "learn/plots/grid_plots.hpp"
#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/top_terms.hpp"
#include "methods/kmeans/assigner.hpp"
#include "methods/kmeans/lloyd.hpp"
#include "methods/kmeans/seeding.hpp"
#include "methods/kmeans/silhouette.hpp"
#include "methods/kmeans/sparse_lloyd.hpp"
#include "shoal/core/text.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

struct Restarts {
    Index done = 0;
    std::optional<kmeans::Clustering> best;
    Matrix start;  // of the restart under way, once it is drawn

    void serialize(Archive& archive) {
        archive("done", done);
        archive("best", best);
        archive("start", start);
    }
};

/// As in scikit-learn, `tol` is relative to the mean variance of the columns.
double least_shift(const Table& table, double tol) {
    if (tol == 0) return 0;
    const ColumnMoments moments = column_moments(table);
    const double squares = std::accumulate(moments.squares.begin(), moments.squares.end(), 0.0);
    return tol * squares / moments.weight / static_cast<double>(table.columns());
}

/// Finds nearest centres for a dense table or a sparse one. The first block decides which layout of
/// the centres is built.
class NearestCenters {
public:
    NearestCenters(Matrix centers, Precision precision)
        : centers_(std::move(centers)), precision_(precision) {}

    /// `distances` may be null.
    void find(const Block& block, std::int32_t* labels, double* distances) {
        std::call_once(prepared_, [&] {
            if (block.sparse) sparse_.emplace(centers_);
            if (!block.sparse) dense_.emplace(centers_, precision_);
        });
        if (block.sparse) {
            const Scratch<double> unused(block.rows());
            return sparse_.value().find_nearest(*block.sparse, labels,
                                                distances != nullptr ? distances : unused.data());
        }
        kernels::find_nearest(dense_.value(), block.features, labels);
        if (distances != nullptr)
            kernels::squared_distances(block.features, centers_.data(), labels, distances);
    }

    /// After `find`: each row's Euclidean distance to the centre that `labels` gives it.
    void measure(const Block& block, const std::int32_t* labels, double* distances) const {
        if (block.sparse) {
            sparse_.value().squared_distances(*block.sparse, labels, distances);
        } else {
            kernels::squared_distances(block.features, centers_.data(), labels, distances);
        }
        for (double& distance : std::span(distances, block.rows())) distance = std::sqrt(distance);
    }

private:
    Matrix centers_;
    Precision precision_;
    std::once_flag prepared_;
    std::optional<kernels::CenterPanel> dense_;
    std::optional<kernels::SparseCenters> sparse_;
};

/// Gives each row its nearest centre, or its label's if it is `pinned`, and its distance to that.
RowMap assignment_map(const Matrix& centers, Precision precision,
                      const std::optional<kmeans::LabelledRows>& pinned) {
    const auto nearest = std::make_shared<NearestCenters>(centers, precision);
    return {{cluster_output(centers.rows()), {.name = "distance", .is_optional = true}},
            [nearest, pinned](const Block& block, const RowOutputs& out) {
                auto* const clusters = out.get<std::int32_t>(0);
                nearest->find(block, clusters, nullptr);
                if (pinned) pinned->pin(block, clusters);
                if (auto* const distances = out.get<double>(1))
                    nearest->measure(block, clusters, distances);
            }};
}

/// Empty if the sample lacks its features or clusters.
Vector sampled_distances(const Matrix& centers, const RowSample& sample) {
    const auto is_cluster = [&](double c) {
        return c >= 0 && c < static_cast<double>(centers.rows());
    };
    if (sample.width() != centers.columns() || sample.cluster.empty() ||
        !std::ranges::all_of(sample.cluster, is_cluster))
        return {};
    const Block block = sample.as_block();
    NearestCenters nearest(centers, Precision::float64);
    std::vector<std::int32_t> clusters(sample.size());
    nearest.find(block, clusters.data(), nullptr);
    // A row that --constrained has pinned is not in its nearest cluster.
    std::ranges::transform(sample.cluster, clusters.begin(),
                           [](double c) { return static_cast<std::int32_t>(c); });
    Vector distances(sample.size());
    nearest.measure(block, clusters.data(), distances.data());
    return distances;
}

void check_seeds(const Schema& schema, const KMeans::Options& options) {
    if (options.seeds.empty()) {
        if (options.constrained) throw input_error("--constrained needs --seeds");
        return;
    }
    if (options.init.text != KMeans::Options().init.text)
        throw input_error("give only one of --init and --seeds");
    const Index labels = std::ssize(kmeans::LabelledRows(schema, options.seeds).labels());
    if (options.k.value_or(labels) < labels)
        throw input_error(
            fmt::format("--k is {}, but --seeds has {}", *options.k, counted(labels, "label")));
}

}  // namespace

void KMeans::Options::describe(OptionList& options) {
    options.integer("k", k, "Number of clusters. Default: 8, or as many as --init or --seeds gives")
        .at_least(1)
        .at_most(1e6);
    options.word_or_dataset("init", init, {"parallel", "random", "partition"},
                            "The start: k-means||, random rows, a random cluster for each row, or "
                            "given centres");
    options.integer("restarts", restarts, "Starts to try. The least SSE wins").at_least(1);
    options.integer("max-iter", max_iter, "Most updates of the centres").at_least(0);
    options
        .real("tol", tol,
              "Stop when the centres' squared shift is at most this share of the mean column "
              "variance. 0: when no row changes cluster")
        .at_least(0);
    options.column(
        "seeds", seeds, Option::ColumnUse::folds,
        "Labels of some rows, whose means are the start. -1 or a missing value is no label");
    options.flag("constrained", constrained, "Keep the labelled rows in their clusters");
}

Index KMeans::Options::clusters(const Schema& schema) const {
    if (!seeds.empty()) return k.value_or(std::ssize(kmeans::LabelledRows(schema, seeds).labels()));
    return k.value_or(init.values.empty() ? 8 : init.values.rows());
}

bool KMeans::Model::fits(const Schema& schema) const {
    const Index columns = schema.width();
    return !centers.empty() && centers.columns() == columns && kernels::all_finite(centers.view());
}

Traits KMeans::traits() {
    return {.name = "kmeans",
            .purpose = "Clusters around k centres, by exact Lloyd iterations",
            .example = "--k 10 --restarts 3",
            .loss = "squared distance",
            .plots_features = true,
            .takes_sparse = true};
}

Traits KMeans::traits(const Options& options) {
    Traits own = traits();
    own.takes_sparse = options.seeds.empty();
    return own;
}

Footprint KMeans::footprint(const Table& table, const Options& options) {
    const Index k = options.clusters(table.schema());
    check_seeds(table.schema(), options);
    const Index p = table.columns();
    kmeans::check_start(table, k, options.init);
    // The tallies, and a few copies of the centres or of the start's candidates. Each rank also
    // lays out its share of those for the greedy choice.
    const bool draws_candidates = options.init.values.empty() && !table.schema().sparse_entries;
    const Index copies =
        draws_candidates ? 36 + ceil_div(Index{16}, Index{table.partition().ranks()}) : 12;
    return {.bytes = reduction_bytes(table, k * kernels::Tally::length(p)) + copies * k * p * 8,
            .cache_bytes = table.schema().sparse_entries ? 12 * table.partition().most_rows()
                                                         : kmeans::Assigner::most_bytes(table, k)};
}

KMeans::Model KMeans::fit(Context& context, const Table& table, const Options& options,
                          Record& metrics) {
    const Index restarts = kmeans::count_starts(options.restarts, options.init, context.log);
    const kmeans::Stop stop{options.max_iter, least_shift(table, options.tol)};

    const Index k = options.clusters(table.schema());
    std::optional<kmeans::LabelledRows> labelled;
    if (!options.seeds.empty()) labelled.emplace(table.schema(), options.seeds);

    const bool is_sparse = table.schema().sparse_entries.has_value();
    Restarts state;
    Loop loop(context, "restart", state, restarts);
    while (state.done < restarts) {
        if (state.start.empty()) {
            const Random random = context.random.stream("start").stream(state.done);
            state.start = labelled    ? labelled->start(table, k, random)
                          : is_sparse ? kmeans::draw_sparse_start(table, k, options.init, random)
                                      : kmeans::draw_start(context, table, k, options.init, random);
        }
        kmeans::Clustering result = is_sparse
                                        ? kmeans::sparse_lloyd(context, table, state.start, stop)
                                        : kmeans::lloyd(context, table, state.start, stop,
                                                        options.constrained ? &*labelled : nullptr);
        if (!state.best || result.sse() < state.best->sse()) state.best = std::move(result);
        state.start = {};
        loop.step(++state.done);
    }

    const kmeans::Clustering& best = *state.best;
    if (!best.converged && options.max_iter > 0) {
        context.log.warn(
            fmt::format("k-means had not converged after {}. Raise --max-iter to go on",
                        counted(options.max_iter, "iteration")));
    }
    if (const Index empty = std::ranges::count(best.sizes, 0); empty > 0) {
        context.log.warn(fmt::format("k-means ended with {}", counted(empty, "empty cluster")));
    }
    metrics.set("sse", best.sse());
    metrics.set("iterations", std::ssize(best.moved));
    metrics.set("converged", best.converged);
    metrics.set("moved", best.moved);
    metrics.set("sizes", best.sizes);
    metrics.set("cluster_sse", best.cluster_sse);
    if (table.schema().has_terms) set_top_terms(best.centers, table.schema(), metrics);
    Model model{best.centers};
    if (labelled) metrics.set("labels", labelled->labels());
    if (options.constrained)
        model.training_predictor =
            assignment_map(model.centers, table.schema().precision, labelled);
    return model;
}

RowMap KMeans::predictor(const Model& model, const Schema& /*schema*/, Precision precision,
                         Index /*memory*/) {
    return assignment_map(model.centers, precision, std::nullopt);
}

RowMap KMeans::row_loss(const Model& model, Precision precision) {
    const auto nearest = std::make_shared<NearestCenters>(model.centers, precision);
    return {{{"loss"}}, [nearest](const Block& block, const RowOutputs& out) {
                const Scratch<std::int32_t> labels(block.rows());
                nearest->find(block, labels.data(), out.get<double>(0));
            }};
}

std::vector<Criterion> KMeans::appraise(const Model& model, const Context& context,
                                        const Table& table, const Record& metrics) {
    return {{"sse", metrics.get<double>("sse")},
            {"silhouette",
             kmeans::silhouette(table, model.centers, context.random.stream("silhouette")), true}};
}

void KMeans::summarize(const Model& model, const Schema& schema, const Record& metrics,
                       Summary& summary) {
    const Index k = model.centers.rows();
    summary.line(fmt::format("k-means with {}: SSE {} after {}{}", counted(k, "cluster"),
                             format_real(metrics.get<double>("sse")),
                             counted(metrics.get<Index>("iterations"), "iteration"),
                             metrics.get<bool>("converged") ? "" : " (not converged)"));
    if (metrics.contains("labels"))
        summary.line("The first clusters started from the labels " +
                     listed(metrics.get<std::vector<std::string>>("labels")));
    summary.line();
    if (!summarize_top_terms(metrics, summary))
        summary.profiles("cluster",
                         {{"rows", metrics.at("sizes")}, {"SSE", metrics.at("cluster_sse")}},
                         model.centers, labels_of_features(schema), "/model/centers");
    summarize_agreement(metrics, summary);
}

void KMeans::plot(const Model& model, const Schema& schema, const Record& metrics,
                  const RowSample& sample, Plots& plots) {
    plots.headline("clusters", format_count(model.centers.rows()));
    lead_with({{"SSE", brief(metrics.get<double>("sse")),
                "the sum of the rows' squared distances to their centres; more clusters lower it"}},
              "of the training rows", plots);
    plots.headline(metrics.get<bool>("converged") ? "iterations" : "iterations, not converged",
                   format_count(metrics.get<Index>("iterations")));
    plot_top_terms(metrics, plots);
    plot_clusters({.centers = model.centers, .sizes = metrics.get<Vector>("sizes")}, schema,
                  metrics, sample, plots);
    plot_distances(sample, sampled_distances(model.centers, sample), plots);
    plots.add({"Convergence",
               Chart{{"iteration", Axis::Kind::whole_numbers},
                     {"rows that changed cluster", Axis::Kind::logarithmic},
                     {curve(metrics.get<Vector>("moved"), 1)}},
               "An iteration in which no row moves is not drawn."});
}

}  // namespace shoal
