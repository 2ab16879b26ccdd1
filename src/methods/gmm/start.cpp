#include "methods/gmm/start.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "methods/kmeans/lloyd.hpp"
#include "methods/kmeans/seeding.hpp"
#include "shoal/table/resident_table.hpp"
#include "table/scaled_table.hpp"

namespace shoal::gmm {
namespace {

/// The EM steps that each candidate start gets. A good start shows within this many, and a poor one
/// takes far longer to catch up.
constexpr Index trial_steps = 5;

/// The lead in mean log-likelihood that the unstandardised start needs to win. Near ties go to the
/// standardised start, because it does not depend on the columns' units.
constexpr double clear_lead = 1e-3;

Vector scales_of(const ColumnMoments& columns, bool one_scale, Precision precision) {
    if (!one_scale) return columns.scales(precision);
    const double squares = std::accumulate(columns.squares.begin(), columns.squares.end(), 0.0) /
                           static_cast<double>(columns.squares.size());
    return Vector(columns.squares.size(), squares > 0 ? std::sqrt(squares / columns.weight) : 1);
}

Matrix kmeans_centers(Context context, const Table& table, const Vector& center,
                      const Vector& scale, const GaussianMixture::Options& options,
                      const Random& random, Matrix& seeds) {
    std::unique_ptr<Table> scaled = std::make_unique<ScaledTable>(table, center, scale);
    if (const Index bytes = ResidentTable::bytes_for(table); 2 * bytes <= context.spare_memory) {
        scaled = std::make_unique<ResidentTable>(*scaled);
        context.spare_memory -= bytes;
    }
    if (seeds.empty())
        seeds = kmeans::draw_start(context, *scaled, options.components(), options.init, random);
    Matrix centers =
        kmeans::lloyd(context, *scaled, seeds, {.iterations = 100, .shift = 1e-3}).centers;
    for (Index c = 0; c < centers.rows(); ++c) {
        for (Index j = 0; j < centers.columns(); ++j)
            centers(c, j) = center[j] + scale[j] * centers(c, j);
    }
    return centers;
}

/// For a column of few distinct values, the variance of rounding to their spacing. For others, 0.
Vector rounding_variances(const Matrix& sample, const ColumnMoments& columns) {
    Vector variances(sample.columns());
    for (Index j = 0; j < sample.columns(); ++j) {
        std::set<double> values;
        for (Index i = 0; i < sample.rows(); ++i) values.insert(sample(i, j));
        if (2 * std::ssize(values) > sample.rows() || columns.squares[j] == 0) continue;
        // A sample may show only one value of a column that is mostly zeros.
        double spacing =
            values.size() == 1 ? std::sqrt(columns.squares[j] / columns.weight) : HUGE_VAL;
        for (auto value = values.begin(); std::next(value) != values.end(); ++value)
            spacing = std::min(spacing, *std::next(value) - *value);
        variances[j] = spacing * spacing / 12;
    }
    return variances;
}

/// Collective. The score by which starts are compared: the mean log-likelihood, as if discrete
/// values were spread out over their spacing. Otherwise components that each sit on one value of an
/// irrelevant 0/1 column would beat any true clusters, since their variance there is almost 0.
double merit_of(const Em& em, const EmState& trial, const Table& table,
                const ColumnMoments& columns, const Vector& rounding) {
    if (std::ranges::max(rounding) == 0) return trial.objective;
    const Solution solution = em.finish(trial);
    const Mixture& mixture = solution.mixture;
    const Index p = table.columns();
    Mixture spread = mixture;
    for (Index row = 0; row < spread.covariances.rows(); ++row) {
        for (Index j = 0; j < p; ++j)
            spread.covariances(row, spread.is_diagonal() ? j : j * (p + 1)) += rounding[j];
    }
    const Matrix costs = share_covariances(table.team(), mixture, [&](Index row) {
        const std::optional<Matrix> narrow = covariance_root(mixture, row);
        const std::optional<Matrix> wide = covariance_root(spread, row);
        double cost = 0;
        for (Index j = 0; j < p && narrow && wide; ++j) {
            const Index i = mixture.is_diagonal() ? 0 : j;
            const double widening = (*wide)(i, j) / (*narrow)(i, j);
            // Each direction normally costs a row 1/2 in the exponent, on average. In a flat
            // direction the rows sit on the mean and have not paid it, so charge it here.
            constexpr double of_a_flat_direction = 30;
            cost += std::log(widening) + (widening > of_a_flat_direction ? 0.5 : 0);
        }
        return Vector{cost};
    });
    double merit = solution.log_likelihood() / columns.weight;
    for (Index c = 0; c < mixture.means.rows(); ++c)
        merit -= mixture.weights[c] * costs(std::min(c, costs.rows() - 1), 0);
    return merit;
}

/// A collapsed component can inflate the likelihood without bound, so the start with fewer of them
/// wins, and the merit only breaks ties.
bool leads_clearly(const EmState& trial, double merit, const StartState& state) {
    if (!state.leader) return true;
    const std::size_t collapsed = trial.estimate.value().collapsed.size();
    const std::size_t before = state.leader->estimate.value().collapsed.size();
    return collapsed != before ? collapsed < before : merit > state.leader_merit + clear_lead;
}

}  // namespace

void StartState::serialize(Archive& archive) {
    archive("seeds", seeds);
    archive("means", means);
    if (archive.loading() && !archive.has("tried")) return;  // version 1 lacks the rest
    archive("tried", tried);
    archive("leader", leader);
    archive("leader_merit", leader_merit);
}

EmState find_start(Context& context, const Table& table, const ColumnMoments& columns,
                   const Matrix& sample, const GaussianMixture::Options& options,
                   const Random& random, StartState& state) {
    // Spherical components assume one scale for all columns, so k-means must not standardise.
    const bool is_round = options.covariance == Covariance::spherical;
    const bool tries_both = !is_round && options.init.text != "standardized" &&
                            options.components() > 1 && table.columns() > 1 && options.max_iter > 0;
    const Em em(table, columns, options);
    while (state.tried < (tries_both ? 2 : 1)) {
        const bool one_scale = is_round || state.tried == 1;
        if (state.means.empty()) {
            state.means = kmeans_centers(context, table, columns.mean,
                                         scales_of(columns, one_scale, table.schema().precision),
                                         options, random, state.seeds);
        }
        EmState trial =
            em.run(context, "trial step", tries_both ? std::min(trial_steps, options.max_iter) : 0,
                   [&] { return em.from_centers(state.means, one_scale); });
        const double merit =
            tries_both ? merit_of(em, trial, table, columns, rounding_variances(sample, columns))
                       : 0;
        if (leads_clearly(trial, merit, state)) {
            state.leader = std::move(trial);
            state.leader_merit = merit;
        }
        state.seeds = state.means = {};
        ++state.tried;
    }
    return state.leader.value();
}

}  // namespace shoal::gmm
