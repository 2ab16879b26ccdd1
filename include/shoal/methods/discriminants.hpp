#pragma once

#include "shoal/learn/abilities.hpp"
#include "shoal/methods/gmm.hpp"

// Classifiers that need no more than one pass of class moments.

namespace shoal {

/// Linear discriminant analysis: normal classes that share one covariance.
struct LinearDiscriminant {
    struct Options {
        std::optional<Index> components;
        double reg = 1e-9;

        void describe(OptionList& options);
    };

    /// With z = x - mean, the probabilities are softmax(z coefficients' + intercepts), and the
    /// scores are z directions'.
    struct Model {
        Vector priors;        // classes
        Matrix means;         // classes x p
        Vector mean;          // p
        Matrix coefficients;  // classes x p
        Vector intercepts;    // classes; without the log of the prior
        Matrix directions;    // m x p

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap transformer(const Model& model, Precision precision);
    static std::vector<Column> step_columns(const Options& options, const Schema& schema);
    static std::vector<Column> step_columns(const Model& model, const Schema& schema);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasTransformer<LinearDiscriminant> && ChangesColumns<LinearDiscriminant> &&
              HasPlots<LinearDiscriminant>);

/// The Gaussian Bayes classifier: a mixture with a component for each class.
struct GaussianBayes {
    enum class Covariance : std::uint8_t { full, diagonal };

    struct Options {
        Covariance covariance = Covariance::full;
        double reg = 1e-9;

        void describe(OptionList& options);
    };
    struct Model : GaussianMixture::Model {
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
static_assert(HasPlots<GaussianBayes>);

/// Scales each row to length 1, and predicts the class whose mean of such rows is nearest.
struct Rocchio {
    struct Options {
        void describe(OptionList& /*options*/) {}
    };
    struct Model {
        Vector priors;  // a class with a prior of 0 is never predicted
        Matrix means;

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
static_assert(HasPlots<Rocchio>);

}  // namespace shoal
