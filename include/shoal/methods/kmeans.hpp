#pragma once

#include "shoal/learn/abilities.hpp"

namespace shoal {

struct KMeans {
    struct Options {
        std::optional<Index> k;
        WordOrDataset init{"parallel", {}};
        Index restarts = 1;
        Index max_iter = 300;
        double tol = 1e-4;
        std::string seeds;
        bool constrained = false;

        void describe(OptionList& options);

        /// `k`, else the number of given centres or of labels, else 8.
        Index clusters(const Schema& schema) const;
    };

    struct Model {
        Matrix centers;  // k x p

        /// Set by a constrained `fit` and never saved: a predictor for the training rows that keeps
        /// the labelled ones in their clusters.
        std::optional<RowMap> training_predictor;

        void serialize(Archive& archive) { archive("centers", centers); }
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Traits traits(const Options& options);
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap row_loss(const Model& model, Precision precision);
    static std::vector<Criterion> appraise(const Model& model, const Context& context,
                                           const Table& table, const Record& metrics);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasRowLoss<KMeans> && HasCriteria<KMeans> && KeepsTrainingOutputs<KMeans> &&
              HasPlots<KMeans> && HasTraitsOf<KMeans, KMeans::Options>);

}  // namespace shoal
