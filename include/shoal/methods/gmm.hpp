#pragma once

#include "shoal/learn/abilities.hpp"

namespace shoal {

struct GaussianMixture {
    enum class Covariance : std::uint8_t { full, tied, diagonal, spherical };

    struct Options {
        std::optional<Index> k;
        Covariance covariance = Covariance::full;
        bool hard = false;
        double reg = 1e-10;
        WordOrDataset init{"kmeans", {}};
        Index restarts = 1;
        Index max_iter = 100;
        double tol = 1e-3;
        double ridge = 0;

        void describe(OptionList& options);

        /// `k`, else the number of given means, else 1.
        Index components() const;
    };

    struct Model {
        Covariance covariance = Covariance::full;
        Vector weights;  // k
        Matrix means;    // k x p

        /// A row for each component, or a single row if the covariance is tied. A row has p²
        /// entries (full, tied), p (diagonal) or 1 (spherical). A result file uses scikit-learn's
        /// shapes.
        Matrix covariances;

        /// Set by `fit` and never saved: a predictor whose covariances the ranks factorised
        /// together, so that each rank need not factorise them all to score the training rows.
        std::optional<RowMap> training_predictor;

        /// With all covariances 0.
        static Model zeros(Covariance covariance, Index k, Index p);

        bool is_diagonal() const {
            return covariance == Covariance::diagonal || covariance == Covariance::spherical;
        }
        double variance(Index component, Index column) const;
        Index free_parameters() const;

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap sampler(const Model& model, Precision precision, const Random& random);
    static RowMap row_loss(const Model& model, Precision precision);
    static std::vector<Criterion> appraise(const Model& model, const Context& context,
                                           const Table& table, const Record& metrics);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(Density<GaussianMixture> && HasRowLoss<GaussianMixture> &&
              HasCriteria<GaussianMixture> && KeepsTrainingOutputs<GaussianMixture> &&
              HasPlots<GaussianMixture>);

}  // namespace shoal
