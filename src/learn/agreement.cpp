#include "learn/agreement.hpp"

#include <fmt/format.h>

#include <numeric>

#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// The pairs among 5 billion rows overflow 64 bits.
__extension__ using Pairs128 = __int128;

Pairs128 pairs_within(std::span<const Index> group_sizes) {
    Pairs128 pairs = 0;
    for (const Index size : group_sizes) pairs += Pairs128{size} * (size - 1) / 2;
    return pairs;
}

Index total_of(std::span<const Index> counts) {
    return std::accumulate(counts.begin(), counts.end(), Index{0});
}

Index commonest_label(const Contingency& table, Index cluster) {
    const std::span<const Index> counts = table.of_cluster(cluster);
    return std::ranges::max_element(counts) - counts.begin();
}

/// The header, and a line for each of the first clusters: its rows of each label or, if those would
/// not fit a line, its commonest label.
std::vector<Summary::Cells> cluster_lines(const Contingency& table) {
    constexpr std::size_t most_columns = 10;
    const bool shows_all = table.labels.size() <= most_columns;
    std::vector<Summary::Cells> lines{{"cluster", "labelled rows", "commonest label", "its share"}};
    if (shows_all) {
        lines[0].resize(1);
        lines[0].insert(lines[0].end(), table.labels.begin(), table.labels.end());
    }
    for (Index cluster = 0; cluster < std::min(table.clusters(), Summary::most_rows); ++cluster) {
        const std::span<const Index> counts = table.of_cluster(cluster);
        Summary::Cells& cells = lines.emplace_back(Summary::Cells{std::to_string(cluster)});
        if (shows_all) {
            std::ranges::transform(counts, std::back_inserter(cells), format_count);
            continue;
        }
        const Index rows = total_of(counts);
        const Index label = commonest_label(table, cluster);
        cells.push_back(format_count(rows));
        if (rows == 0) continue;
        cells.push_back(table.labels[label]);
        cells.push_back(percent(static_cast<double>(counts[label]) / static_cast<double>(rows)));
    }
    return lines;
}

/// The clusters that have labelled rows, ordered by their commonest labels, so that agreement shows
/// as a diagonal. With `merges`, those of one such label share a line.
HeatMap contingency_map(const Contingency& table, bool merges) {
    std::map<Index, std::vector<Index>> by_label;
    for (Index cluster = 0; cluster < table.clusters(); ++cluster) {
        if (total_of(table.of_cluster(cluster)) > 0)
            by_label[commonest_label(table, cluster)].push_back(cluster);
    }
    HeatMap map{.down = {.title = merges ? "clusters" : "cluster"},
                .across = {.title = table.column, .names = table.labels},
                .unit = "rows"};
    const auto add_line = [&](std::string name, std::span<const Index> clusters) {
        Vector sums(table.labels.size());
        for (const Index cluster : clusters) {
            for (std::size_t label = 0; label < sums.size(); ++label)
                sums[label] += static_cast<double>(table.of_cluster(cluster)[label]);
        }
        map.values.append_row(sums);
        map.down.names.push_back(std::move(name));
    };
    for (const auto& [label, clusters] : by_label) {
        if (merges) {
            add_line(fmt::format("{} mostly {}", clusters.size(), table.labels[label]), clusters);
            continue;
        }
        for (const Index& cluster : clusters) add_line(std::to_string(cluster), {&cluster, 1});
    }
    return map;
}

}  // namespace

Index Contingency::rows() const {
    return total_of(counts);
}

double Contingency::adjusted_rand() const {
    std::vector<Index> cluster_sizes(clusters());
    std::vector<Index> label_sizes(labels.size());
    for (std::size_t cell = 0; cell < counts.size(); ++cell) {
        cluster_sizes[cell / labels.size()] += counts[cell];
        label_sizes[cell % labels.size()] += counts[cell];
    }
    // The pairs of rows, by whether they share their cluster and their label. The differences are
    // taken in integers, and no product below exceeds the divisor, so rounding costs under 1e-15.
    const Pairs128 share_both = pairs_within(counts);
    const Pairs128 share_cluster = pairs_within(cluster_sizes);
    const Pairs128 share_label = pairs_within(label_sizes);
    const auto both = static_cast<double>(share_both);
    const auto cluster_only = static_cast<double>(share_cluster - share_both);
    const auto label_only = static_cast<double>(share_label - share_both);
    const auto neither = static_cast<double>(pairs_within(std::array{rows()}) - share_cluster -
                                             share_label + share_both);
    if (cluster_only == 0 && label_only == 0) return 1;
    return 2 * (both * neither - cluster_only * label_only) /
           ((both + label_only) * (label_only + neither) +
            (both + cluster_only) * (cluster_only + neither));
}

Record Contingency::as_metrics() const {
    Record metrics;
    metrics.set("adjusted_rand", adjusted_rand());
    metrics.put("contingency", Array(std::span(counts), {clusters(), std::ssize(labels)}));
    metrics.set("known_labels", labels);
    metrics.set("label_column", column);
    return metrics;
}

std::optional<Contingency> Contingency::among(const Record& metrics) {
    if (!metrics.contains("contingency")) return std::nullopt;
    const Array& stored = metrics.at("contingency");
    Contingency table{metrics.get<std::string>("label_column"),
                      metrics.get<std::vector<std::string>>("known_labels"),
                      stored.to_vector<Index>()};
    if (table.labels.empty() || table.counts.empty() ||
        stored.shape() != Shape{table.clusters(), std::ssize(table.labels)})
        throw input_error("'contingency' does not fit its labels");
    return table;
}

void summarize_agreement(const Record& metrics, Summary& summary) {
    const std::optional<Contingency> table = Contingency::among(metrics);
    if (!table) return;
    summary.line();
    summary.line(fmt::format("Agreement with {}, on {}: adjusted Rand index {:.4f}", table->column,
                             counted(table->rows(), "labelled row"),
                             metrics.get<double>("adjusted_rand")));
    summary.line();
    const std::vector<Summary::Cells> lines = cluster_lines(*table);
    summary.table(lines);
    if (std::ssize(lines) <= table->clusters() || lines[0].size() <= table->labels.size())
        summary.line(fmt::format("  All {} by {} are in /metrics/contingency.",
                                 counted(table->clusters(), "cluster"),
                                 counted(std::ssize(table->labels), "label")));
}

void plot_agreement(const Record& metrics, Plots& plots) {
    const std::optional<Contingency> table = Contingency::among(metrics);
    if (!table) return;
    constexpr Index most_lines = 50;
    const bool is_merged = table->clusters() > most_lines;
    const std::string index = brief(metrics.get<double>("adjusted_rand"));
    plots.headline("adjusted Rand index", index);
    explain_figure("adjusted Rand index",
                   "how well the clusters match the known labels; 1 is fully, and 0 is chance",
                   plots);
    plots.add(
        {"Clusters by known labels", contingency_map(*table, is_merged),
         fmt::format("Of {}. {} The adjusted Rand index is {}, where 1 is full agreement and "
                     "0 is chance{}.",
                     counted(table->rows(), "labelled row"),
                     is_merged ? "A line sums the clusters that have the same commonest label."
                               : "The clusters are in the order of their commonest labels.",
                     index,
                     table->clusters() > 2 * std::ssize(table->labels)
                         ? ". It is low also for pure clusters, if many share a label"
                         : "")});
}

}  // namespace shoal
