#include "shoal/methods/hclust.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "kernels/algebra/columns.hpp"
#include "kernels/distance/distances.hpp"
#include "kernels/distance/tally.hpp"
#include "learn/agreement.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/cluster_plots.hpp"
#include "learn/plots/grid_plots.hpp"
#include "learn/top_terms.hpp"
#include "methods/hclust/agglomeration.hpp"
#include "methods/hclust/dendrogram.hpp"
#include "methods/hclust/division.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/kmeans.hpp"
#include "statistics/moments.hpp"
#include "statistics/row_choice.hpp"
#include "table/rows/sampling.hpp"

namespace shoal {
namespace {

using hclust::Linkage;
using Hierarchy = HierarchicalClustering;

const OptionList::Words linkage_names{"single",   "complete", "average",
                                      "centroid", "ward",     "divisive"};

const char* precluster_advice(bool is_given) {
    return is_given ? "Give --precluster fewer centres"
                    : "--precluster K builds the tree on K k-means centres, and --linkage divisive "
                      "takes any number of rows";
}

/// Past this many leaves, the time would be days.
constexpr Index most_leaves = 5'000'000;

/// Collective. The weighted sums of a table's rows in each of the map's clusters.
Matrix tallies_of(const Table& table, const RowMap& clusters, Index k) {
    const Index length = kernels::Tally::length(table.columns());
    return {k, length, reduce(table, k * length, [&](const Block& block, Partial sums) {
                const Scratch<std::int32_t> labels(block.rows());
                clusters.apply(block, RowOutputs(std::array<void*, 1>{labels.data()}));
                kernels::tally_moves(block.features, block.weights, nullptr, labels.data(),
                                     sums.data());
            })};
}

std::vector<std::int32_t> cut(const Matrix& linkage, const Hierarchy::Options& options) {
    if (options.height) return hclust::cut_by_height(linkage, *options.height);
    const Index k = options.k.value_or(std::min<Index>(2, linkage.rows() + 1));
    if (k > linkage.rows() + 1)
        throw input_error(fmt::format("--k is {}, but only {} have any weight", k,
                                      counted(linkage.rows() + 1, "row")));
    return hclust::cut_by_count(linkage, k);
}

Hierarchy::Model on_preclusters(Context& context, const Table& table,
                                const Hierarchy::Options& options) {
    KMeans::Model start;
    const Loop loop(context, "preclusters", start, 1);
    Record unused;
    if (start.centers.empty())
        start = KMeans::fit(context, table, {.k = options.precluster, .max_iter = 50, .tol = 1e-3},
                            unused);
    const Matrix tallies =
        tallies_of(table, KMeans::predictor(start, table.schema(), table.schema().precision, 0),
                   *options.precluster);
    hclust::Leaves leaves;
    for (Index c = 0; c < tallies.rows(); ++c) {
        if (tallies(c, kernels::Tally::rows) == 0) continue;
        leaves.points.append_row(start.centers.row(c));
        leaves.weights.push_back(tallies(c, kernels::Tally::weight));
    }
    Hierarchy::Model model{
        hclust::agglomerate(context, table.team(), leaves, options.linkage, options.metric)};
    model.anchors = leaves.points;
    model.leaf_clusters = cut(model.linkage, options);
    return model;
}

Hierarchy::Model on_rows(Context& context, const Table& table, const Hierarchy::Options& options) {
    column_moments(table);
    const Communicator& ranks = table.communicator();
    std::vector<Vector> by_block(table.partition().my_blocks().size());
    const ChosenRows own = rows_where(table, [&](const Block& block, std::uint8_t* kept) {
        for (Index i = 0; i < block.rows(); ++i) {
            kept[i] = block.weight(i) > 0 ? 1 : 0;
            if (kept[i] != 0)
                by_block[block.number - table.partition().my_blocks().begin].push_back(
                    block.weight(i));
        }
    });
    Vector weights;
    for (const Vector& part : by_block) weights.insert(weights.end(), part.begin(), part.end());
    const auto rows = std::make_shared<const ChosenRows>(ranks.concatenate_values(own));
    const hclust::Leaves leaves{fetch_rows(table, *rows), ranks.concatenate_values(weights)};

    Hierarchy::Model model{
        hclust::agglomerate(context, table.team(), leaves, options.linkage, options.metric)};
    model.metric = options.metric;
    model.leaf_clusters = cut(model.linkage, options);
    model.training_predictor = {
        {cluster_output(std::ranges::max(model.leaf_clusters) + 1)},
        [rows, clusters = model.leaf_clusters](const Block& block, const RowOutputs& out) {
            for (Index i = 0; i < block.rows(); ++i) {
                const Index leaf =
                    std::ranges::lower_bound(*rows, block.global_row(i)) - rows->begin();
                out.get<std::int32_t>(0)[i] = block.weight(i) > 0 ? clusters[leaf] : -1;
            }
        }};
    return model;
}

}  // namespace

void Hierarchy::Options::describe(OptionList& options) {
    options.choice(
        "linkage", linkage, linkage_names,
        "The distance between two clusters; or divisive, which splits from the top at any size");
    metric.describe(options);
    options.integer("k", k, "Cut the tree into this many clusters. Default: 2").at_least(1);
    options
        .real("height", height,
              "Cut it at this height instead. For divisive, that is a cluster's SSE")
        .at_least(0);
    options
        .integer("precluster", precluster, "Build the tree on this many weighted k-means centres")
        .at_least(2)
        .at_most(1e6);
}

void Hierarchy::Model::serialize(Archive& archive) {
    archive("linkage", linkage);
    archive("leaf_clusters", leaf_clusters);
    archive("centers", centers);
    archive("metric", metric);
    archive.optional("anchors", anchors);
    archive.optional("split_clusters", split_clusters);
}

bool Hierarchy::Model::fits(const Schema& schema) const {
    const auto is_cluster = [&](Index c) { return c >= 0 && c < centers.rows(); };
    const Index anchor_count =
        split_clusters.empty() ? std::ssize(leaf_clusters) : 2 * std::ssize(split_clusters);
    return !centers.empty() && centers.columns() == schema.width() && hclust::is_linkage(linkage) &&
           std::ssize(leaf_clusters) == linkage.rows() + 1 &&
           std::ranges::all_of(leaf_clusters, is_cluster) &&
           (split_clusters.empty() || std::ssize(split_clusters) == linkage.rows()) &&
           (anchors.empty()
                ? split_clusters.empty()
                : anchors.rows() == anchor_count && anchors.columns() == schema.width());
}

Traits Hierarchy::traits() {
    return {.name = "hclust",
            .purpose = "Hierarchical clustering: a tree of merges or splits, cut into clusters",
            .example = "--linkage average --metric cosine --k 4",
            .plots_features = true};
}

Footprint Hierarchy::footprint(const Table& table, const Options& options) {
    if (options.k && options.height) throw input_error("give only one of --k and --height");
    if (options.linkage >= Linkage::centroid && options.metric != Metric())
        throw input_error(
            fmt::format("{} linkage rests on means, and so on the euclidean --metric. Single, "
                        "complete and average take any",
                        linkage_names[static_cast<std::size_t>(options.linkage)]));
    const Index leaves = options.precluster.value_or(table.rows());
    if (leaves > table.rows())
        throw input_error(fmt::format("--precluster is {}, but there are only {}", leaves,
                                      counted(table.rows(), "row")));
    if (options.k > leaves)
        throw input_error(fmt::format("--k is {}, but the tree has only {} leaves", *options.k,
                                      format_count(leaves)));
    const Index p = table.columns();
    const Index tallies = reduction_bytes(table, options.k.value_or(2) * kernels::Tally::length(p));
    if (options.linkage == Linkage::divisive) {
        if (options.precluster)
            throw input_error(
                "divisive clustering takes any number of rows, and needs no --precluster");
        Footprint halves = KMeans::footprint(table, {.k = std::min<Index>(2, table.rows())});
        halves.bytes += tallies;
        return halves;
    }
    if (leaves > most_leaves)
        throw input_error(fmt::format("agglomeration takes at most {}. {}",
                                      counted(most_leaves, "row"),
                                      precluster_advice(options.precluster.has_value())));
    Footprint footprint =
        options.precluster ? KMeans::footprint(table, {.k = leaves}) : Footprint();
    footprint.bytes += tallies + leaves * (32 * p + 256);
    if (options.linkage == Linkage::complete || options.linkage == Linkage::average)
        footprint.bytes += 8 * leaves * (ceil_div(leaves, table.partition().ranks()) + 16);
    footprint.advice = precluster_advice(options.precluster.has_value());
    return footprint;
}

Hierarchy::Model Hierarchy::fit(Context& context, const Table& table, const Options& options,
                                Record& metrics) {
    Model model = options.linkage == Linkage::divisive ? hclust::divide(context, table, options)
                  : options.precluster                 ? on_preclusters(context, table, options)
                                                       : on_rows(context, table, options);
    if (options.linkage == Linkage::divisive) {
        model.leaf_clusters.resize(model.linkage.rows() + 1);
        std::iota(model.leaf_clusters.begin(), model.leaf_clusters.end(), 0);
    }
    const Index k = std::ranges::max(model.leaf_clusters) + 1;
    model.centers = Matrix(k, table.columns());
    const Matrix tallies = tallies_of(table,
                                      model.training_predictor.value_or(predictor(
                                          model, table.schema(), table.schema().precision, 0)),
                                      k);
    kernels::move_to_means(tallies, model.centers);
    std::vector<Index> sizes(k);
    for (Index c = 0; c < k; ++c) sizes[c] = static_cast<Index>(tallies(c, kernels::Tally::rows));
    metrics.set("sizes", sizes);
    metrics.set("clusters", k);
    metrics.set("inversions", hclust::count_inversions(model.linkage));
    metrics.set("linkage", linkage_names[static_cast<std::size_t>(options.linkage)]);
    return model;
}

RowMap Hierarchy::predictor(const Model& model, const Schema& /*schema*/, Precision /*precision*/,
                            Index /*memory*/) {
    RowMap map{{cluster_output(model.centers.rows())}};
    if (!model.split_clusters.empty()) {
        map.apply = [&model](const Block& block, const RowOutputs& out) {
            hclust::follow_splits(model, block.features, out.get<std::int32_t>(0));
        };
        return map;
    }
    const auto panel = std::make_shared<kernels::PointPanel>(
        model.metric, (model.anchors.empty() ? model.centers : model.anchors).view());
    map.apply = [&model, panel](const Block& block, const RowOutputs& out) {
        const Scratch<double> point(panel->columns() + 1);
        const Scratch<double> distances(panel->room());
        for (Index i = 0; i < block.rows(); ++i) {
            panel->prepare(block.features, i, point.data());
            panel->distances(point.data(), distances.data());
            const Index nearest =
                std::min_element(distances.data(), distances.data() + panel->size()) -
                distances.data();
            out.get<std::int32_t>(0)[i] = model.anchors.empty() ? static_cast<std::int32_t>(nearest)
                                                                : model.leaf_clusters[nearest];
        }
    };
    return map;
}

void Hierarchy::summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary) {
    const bool is_preclustered = !model.anchors.empty() && model.split_clusters.empty();
    summary.line(fmt::format(
        "Hierarchical clustering, {}: {}{}", metrics.get<std::string>("linkage"),
        counted(model.centers.rows(), "cluster"),
        is_preclustered ? " of " + counted(model.anchors.rows(), "k-means centre") : ""));
    std::vector<std::string> heights;
    for (Index merge = model.linkage.rows() - 1; merge >= 0 && heights.size() < 8; --merge)
        heights.push_back(fmt::format("{:.4g}", model.linkage(merge, 2)));
    if (!heights.empty()) summary.line("The heights from the top: " + listed(heights));
    if (const auto inversions = metrics.get<Index>("inversions"); inversions > 0)
        summary.line(fmt::format("{}: merges that lie below one of their parts",
                                 counted(inversions, "inversion")));
    summary.line();
    if (!summarize_top_terms(metrics, summary))
        summary.profiles("cluster", {{"rows", metrics.at("sizes")}}, model.centers,
                         labels_of_features(schema), "/model/centers");
    summarize_agreement(metrics, summary);
}

void Hierarchy::plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots) {
    plots.headline("clusters", format_count(model.centers.rows()));
    plots.headline("linkage", metrics.get<std::string>("linkage"));
    plots.headline("inversions", format_count(metrics.get<Index>("inversions")));
    plot_top_terms(metrics, plots);
    plots.add(hclust::dendrogram(model.linkage, model.leaf_clusters,
                                 model.split_clusters.empty() ? "height" : "SSE before the split"));
    plot_clusters({.centers = model.centers, .sizes = metrics.get<Vector>("sizes")}, schema,
                  metrics, sample, plots);
}

}  // namespace shoal
