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
        /// SciPy's linkage matrix. Row i has the two nodes that merge, the height, and the number
        /// of leaves below the new node, which is numbered (number of leaves) + i.
        Matrix linkage;
        std::vector<std::int32_t> leaf_clusters;
        Matrix centers;  // k x p: the clusters' means
        Metric metric;

        /// With --precluster, the centre of each leaf: a new row joins the cluster of the nearest.
        /// With divisive linkage, the two centres of each split. Otherwise empty.
        Matrix anchors;
        /// Divisive linkage only: the cluster that each split divides. Split i moves a row of that
        /// cluster to the new cluster i + 1 if it is nearer to anchor 2 i + 1 than to anchor 2 i.
        std::vector<std::int32_t> split_clusters;

        /// Set by `fit` if the leaves are rows, and never saved. Gives each training row its
        /// cluster in the cut tree, which need not be the cluster with the nearest mean.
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
