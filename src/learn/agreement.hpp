#pragma once

#include "shoal/core/record.hpp"
#include "shoal/learn/plots.hpp"
#include "shoal/learn/summary.hpp"

// How well a clustering agrees with labels that it has not seen.

namespace shoal {

/// How many rows each cluster has of each label.
struct Contingency {
    std::string column;  ///< The one that holds the labels
    std::vector<std::string> labels;
    std::vector<Index> counts;  ///< Clusters by labels

    Index clusters() const { return std::ssize(counts) / std::ssize(labels); }
    std::span<const Index> of_cluster(Index cluster) const {
        return std::span(counts).subspan(cluster * labels.size(), labels.size());
    }
    Index rows() const;

    /// Hubert and Arabie's index: 1 for the same partition, and 0 on average for a random one.
    double adjusted_rand() const;

    /// The metrics `adjusted_rand`, `contingency`, `known_labels` and `label_column`.
    Record as_metrics() const;

    /// Nothing, if the metrics have no such table. Throws an `Error` if it is damaged.
    static std::optional<Contingency> among(const Record& metrics);
};

// These do nothing for metrics without a table.

void summarize_agreement(const Record& metrics, Summary& summary);
void plot_agreement(const Record& metrics, Plots& plots);

}  // namespace shoal
