#include "methods/kmeans/candidates.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/distance/nearest.hpp"
#include "kernels/distance/tally.hpp"
#include "methods/kmeans/greedy.hpp"
#include "parallel/shares.hpp"

namespace shoal::kmeans {
namespace {

/// Collective. Each point's nearest centre, on every rank.
std::vector<std::int32_t> label_points(const Team& team, const Matrix& points,
                                       const Matrix& centers) {
    const kernels::CenterPanel panel(centers, Precision::float64);
    const Range mine = team.communicator().share_of(points.rows());
    std::vector<std::int32_t> labels(mine.size());
    team.run_all(team.threads(), [&](Index thread) {
        const Range own = even_share(thread, team.threads(), mine.size());
        if (!own.empty())
            kernels::find_nearest(panel, points.view().slice(mine.begin + own.begin, own.size()),
                                  &labels[own.begin]);
    });
    return team.communicator().concatenate_values(labels);
}

/// Collective. Runs Lloyd's iterations on the weighted points, and then moves each centre to the
/// nearest of its points. Returns the SSE before that last move.
double polish(const Team& team, const Matrix& points, const Vector& weights, Matrix& centers) {
    using kernels::Tally;
    constexpr int most_iterations = 20;
    std::vector<std::int32_t> labels;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
        const auto before = std::exchange(labels, label_points(team, points, centers));
        if (labels == before) break;
        Matrix tallies(centers.rows(), Tally::length(centers.columns()));
        kernels::tally_moves(points.view(), weights, nullptr, labels.data(), tallies.data());
        kernels::move_to_means(tallies, centers);
    }
    Vector distances(points.rows());
    kernels::squared_distances(points.view(), centers.data(), labels.data(), distances.data());

    // With many columns, a mean of several points is nearer to every row than a single point is,
    // and would starve the others. So each centre goes back to its nearest point.
    Vector nearest(centers.rows(), HUGE_VAL);
    for (Index i = 0; i < points.rows(); ++i) {
        if (!(distances[i] < nearest[labels[i]])) continue;
        nearest[labels[i]] = distances[i];
        centers.set_row(labels[i], points.row(i));
    }
    return std::inner_product(weights.begin(), weights.end(), distances.begin(), 0.0);
}

}  // namespace

Matrix reduce_candidates(const Team& team, const Matrix& points, const Vector& weights, Index k,
                         const Random& random) {
    // There are several attempts while they are cheap, and groups of ranks make them side by side.
    const Communicator& ranks = team.communicator();
    const Index attempts =
        std::clamp<Index>((Index{1} << 27) / (std::ssize(points.values()) * k), 1, 8);
    const Index groups = std::min<Index>(attempts, ranks.size());
    const int number = part_with(ranks.rank(), groups, ranks.size());
    const Team group = team.split(number);
    const Range mine = even_share(number, groups, attempts);

    Matrix best;
    double least = HUGE_VAL;
    for (Index attempt = mine.begin; attempt < mine.end; ++attempt) {
        Matrix centers;
        for (const Index point : greedy_centers(group, points, weights, k, random.stream(attempt)))
            centers.append_row(points.row(point));
        const double sse = polish(group, points, weights, centers);
        if (best.empty() || sse < least) best = std::move(centers);
        if (sse < least) least = sse;
    }
    // Lower ranks have made the earlier attempts, so the first of equals wins.
    const int winner =
        ranks.least(group.communicator().is_root() ? least : HUGE_VAL, ranks.rank()).second;
    ranks.broadcast_bytes(std::as_writable_bytes(best.values()), winner);
    return best;
}

}  // namespace shoal::kmeans
