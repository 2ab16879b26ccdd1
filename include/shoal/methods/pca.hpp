#pragma once

#include "shoal/learn/abilities.hpp"

namespace shoal {

struct Pca {
    struct Options {
        std::optional<Index> components;
        std::optional<double> variance;
        bool kaiser = false;
        bool standardize = false;
        bool whiten = false;
        WordOrDataset column_weights;

        void describe(OptionList& options);
    };

    /// scores = ((x - mean) / scale) components' * whitening
    struct Model {
        Vector mean;        // p
        Vector scale;       // p; ones unless standardised or weighted
        Matrix components;  // m x p
        Vector variances;   // m
        Vector whitening;   // m; ones unless whitened, and 0 for a component that is only noise

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Traits traits(const Options& options);
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap inverse(const Model& model, const Schema& schema, Precision precision,
                          Index scores);
    static RowMap row_loss(const Model& model, Precision precision);
    static std::vector<Column> step_columns(const Options& options, const Schema& schema);
    static std::vector<Column> step_columns(const Model& model, const Schema& schema);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(Invertible<Pca> && HasRowLoss<Pca> && ChangesColumns<Pca> && HasPlots<Pca> &&
              HasTraitsOf<Pca, Pca::Options>);

}  // namespace shoal
