#include <fmt/format.h>

#include <cmath>

#include "algebra/dense.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/cluster_plots.hpp"
#include "learn/scores.hpp"
#include "methods/gmm/mixture_model.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/discriminants.hpp"
#include "statistics/class_moments.hpp"

namespace shoal {
namespace {

ClassMoments::Spread spread_for(const GaussianBayes::Options& options) {
    return options.covariance == GaussianBayes::Covariance::full ? ClassMoments::Spread::each
                                                                 : ClassMoments::Spread::columns;
}

/// As in scikit-learn, a full covariance has the divisor n - 1, and a diagonal one n.
GaussianBayes::Model class_densities(const ClassMoments& moments,
                                     const GaussianBayes::Options& options) {
    const bool is_full = options.covariance == GaussianBayes::Covariance::full;
    GaussianBayes::Model model{{is_full ? gmm::Covariance::full : gmm::Covariance::diagonal,
                                moments.priors(), moments.means, moments.scatters}};
    const Index p = model.means.columns();
    for (Index c = 0; c < model.means.rows(); ++c) {
        const double weight = moments.weights[c];
        for (double& value : model.covariances.row(c))
            value = weight > 0 ? value / (is_full ? variance_divisor(weight) : weight) : 0;
        // Rounding can make a singular covariance indefinite. Then raise the regularisation above
        // --reg until a Cholesky factor exists.
        double share = options.reg;
        do {
            for (Index j = 0; j < p; ++j)
                model.covariances(c, is_full ? j * (p + 1) : j) +=
                    moments.all.squares[j] > 0 ? share * moments.all.squares[j] / moments.all.weight
                                               : 1;
            share = std::max(10 * share, 1e-12);
        } while (!gmm::covariance_root(model, c) && share < 1e9);
        if (!gmm::covariance_root(model, c))
            throw input_error("the variances underflow. Rescale the columns");
    }
    return model;
}

}  // namespace

void GaussianBayes::Options::describe(OptionList& options) {
    options.choice("covariance", covariance, {"full", "diag"},
                   "A matrix for each class, or a diagonal, which is naive Bayes");
    options.real("reg", reg, "The share of each column's variance that is added to the diagonals")
        .at_least(0)
        .at_most(1e6);
}

bool GaussianBayes::Model::fits(const Schema& schema) const {
    return means.rows() == schema.classes() && GaussianMixture::Model::fits(schema);
}

Traits GaussianBayes::traits() {
    return {.name = "bayes",
            .purpose = "The Bayes classifier with a normal density for each class",
            .example = "--target y --covariance diag",
            .needs_target = true};
}

Footprint GaussianBayes::footprint(const Table& table, const Options& options) {
    const Index size = class_moments_size(table, spread_for(options), "bayes");
    return {.bytes = reduction_bytes(table, size) + 100 * size,
            .advice = options.covariance != Covariance::full
                          ? ""
                          : "--covariance diag needs no p-by-p matrices"};
}

GaussianBayes::Model GaussianBayes::fit(Context& context, const Table& table,
                                        const Options& options, Record& metrics) {
    Model model = in_one_step(context, "class moments", [&] {
        const ClassMoments moments = class_moments(table, spread_for(options));
        if (!moments.scatters.empty() && options.covariance == Covariance::full &&
            options.reg < 1e-4 && std::ranges::any_of(moments.weights, [&](double weight) {
                return weight > 0 && weight <= static_cast<double>(table.columns());
            }))
            context.log.warn(
                "a class has no more rows than there are columns, so its covariance is singular. "
                "Raise --reg, or use --covariance diag or lda");
        return table.communicator().from_root([&] { return class_densities(moments, options); });
    });
    score_table(table, predictor(model, table.schema(), table.schema().precision, 0), "training",
                metrics);
    return model;
}

RowMap GaussianBayes::predictor(const Model& model, const Schema& schema, Precision precision,
                                Index memory) {
    const Index classes = schema.classes();
    return {{raw_prediction(classes)},
            [=, score = GaussianMixture::predictor(model, schema, precision, memory)](
                const Block& block, const RowOutputs& out) {
                const Scratch<std::int32_t> likeliest(block.rows());
                const Scratch<double> shares(block.rows() * classes);
                const Scratch<double> densities(block.rows());
                score.apply(block, RowOutputs(std::array<void*, 3>{likeliest.data(), shares.data(),
                                                                   densities.data()}));
                Rows(shares.data(), precision, 1, block.rows() * classes)
                    .copy_row(0, out.get<double>(0));
            }};
}

void GaussianBayes::summarize(const Model& model, const Schema& schema, const Record& metrics,
                              Summary& summary) {
    summary.line(fmt::format("{} Bayes classifier of {} on {}",
                             model.is_diagonal() ? "A naive" : "A", schema.target->name,
                             counted(schema.width(), "column")));
    summarize_scores(metrics, schema.target->levels, summary);
}

void GaussianBayes::plot(const Model& model, const Schema& schema, const Record& /*metrics*/,
                         const RowSample& /*sample*/, Plots& plots) {
    plots.add(class_mean_map(model.means, schema));
}

}  // namespace shoal
