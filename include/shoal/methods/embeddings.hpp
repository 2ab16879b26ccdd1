#pragma once

#include "shoal/core/metric.hpp"
#include "shoal/learn/abilities.hpp"

namespace shoal {

/// What kernel PCA and classical scaling share. Landmarks are a sample of the training rows. A
/// row's scores are (s - center) projection, where s holds its similarity to each landmark.
struct LandmarkEmbedding {
    enum class Similarity : std::uint8_t { rbf, poly, linear, squared_distance };

    /// Up to this many rows, all are landmarks by default, and the result is exact.
    static constexpr Index most_exact_rows = 2000;

    struct Model {
        Similarity similarity = Similarity::rbf;
        double gamma = 1;
        Index degree = 3;
        Metric metric;
        Matrix landmarks;    // m x p
        Vector center;       // m
        Matrix projection;   // m x components
        Vector eigenvalues;  // the variances of the scores

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static std::vector<Column> step_columns(const Model& model, const Schema& schema);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};

struct KernelPca : LandmarkEmbedding {
    struct Options {
        Similarity kernel = Similarity::rbf;
        std::optional<double> gamma;
        Index degree = 3;
        Index components = 2;
        std::optional<Index> landmarks;

        void describe(OptionList& options);
    };

    using LandmarkEmbedding::step_columns;
    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static std::vector<Column> step_columns(const Options& options, const Schema& schema);
};
static_assert(ChangesColumns<KernelPca> && HasPlots<KernelPca>);

/// Classical multidimensional scaling.
struct ClassicalScaling : LandmarkEmbedding {
    struct Options {
        Index components = 2;
        Metric metric;
        std::optional<Index> landmarks;

        void describe(OptionList& options);
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
};
static_assert(NamesColumns<ClassicalScaling> && HasPlots<ClassicalScaling>);

/// x = mean + z loadings + e, with z standard normal, and e normal with the variances `noise`.
struct FactorAnalysis {
    enum class Rotation : std::uint8_t { none, varimax };

    struct Options {
        std::optional<Index> components;
        Rotation rotation = Rotation::none;
        Index max_iter = 1000;

        void describe(OptionList& options);
    };
    struct Model {
        Vector mean;      // p
        Matrix loadings;  // m x p
        Vector noise;     // p

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap row_loss(const Model& model, Precision precision);
    static std::vector<Column> step_columns(const Options& options, const Schema& schema);
    static std::vector<Column> step_columns(const Model& model, const Schema& schema);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasRowLoss<FactorAnalysis> && ChangesColumns<FactorAnalysis> &&
              HasPlots<FactorAnalysis>);

}  // namespace shoal
