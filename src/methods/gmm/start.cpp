#include "methods/gmm/start.hpp"

#include <cmath>
#include <numeric>

#include "methods/kmeans/lloyd.hpp"
#include "methods/kmeans/seeding.hpp"
#include "shoal/table/resident_table.hpp"
#include "table/scaled_table.hpp"

namespace shoal::gmm {
namespace {

/// A good start shows within this many, and a poor one takes far longer to catch up.
constexpr Index trial_steps = 5;

/// In the log-likelihood of a row. Within it the standardised start wins, which is the same in any
/// units.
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

/// A collapsed component can reach any likelihood, so fewer of them comes first.
bool leads_clearly(const EmState& later, const EmState& earlier) {
    const std::size_t collapsed = later.estimate.value().collapsed.size();
    const std::size_t before = earlier.estimate.value().collapsed.size();
    return collapsed != before ? collapsed < before
                               : later.objective > earlier.objective + clear_lead;
}

}  // namespace

void StartState::serialize(Archive& archive) {
    archive("seeds", seeds);
    archive("means", means);
    if (archive.loading() && !archive.has("tried")) return;  // in version 1
    archive("tried", tried);
    archive("leader", leader);
}

EmState find_start(Context& context, const Table& table, const ColumnMoments& columns,
                   const GaussianMixture::Options& options, const Random& random,
                   StartState& state) {
    // Round components depend on the units by nature.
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
        if (!state.leader || leads_clearly(trial, *state.leader)) state.leader = std::move(trial);
        state = {state.tried + 1, std::move(state.leader)};
    }
    return state.leader.value();
}

}  // namespace shoal::gmm
