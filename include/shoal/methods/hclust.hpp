#pragma once

#include "shoal/core/metric.hpp"
#include "shoal/learn/abilities.hpp"

namespace shoal {

struct HierarchicalClustering {
    enum class Linkage : std::uint8_t { single, complete, average, centroid, ward, divisive };

    struct Options {
        Linkage linkage = Linkage::ward;
        Metric metric;
        std::optional<Index> k;
        std::optional<double> height;
        std::optional<Index> precluster;

        void describe(OptionList& options);
    };

    struct Model {
        /// SciPy's matrix: row i joins two nodes at a height into node `leaves` + i, of so many
        /// leaves.
        Matrix linkage;
        std::vector<std::int32_t> leaf_clusters;
        Matrix centers;  // k x p: the clusters' means
        Metric metric;

        /// If the leaves are preclusters: their centres, of which a new row takes the nearest.
        Matrix anchors;
        /// If it is divisive, there are two anchors for each split instead: a row of the cluster
        /// that was split moves to the new one, which split i makes i + 1, if it is nearer to the
        /// second.
        std::vector<std::int32_t> split_clusters;

        /// Of a fresh fit, and not stored: the clusters that the tree gives its own rows.
        std::optional<RowMap> training_predictor;

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(KeepsTrainingOutputs<HierarchicalClustering> && HasPlots<HierarchicalClustering>);

}  // namespace shoal
