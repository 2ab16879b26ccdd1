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
    constexpr Index length = 1024;
    team.communicator().agree_on(team.for_each({0, ceil_div(mine.size(), length)}, [&](Index part) {
        const Index first = part * length;
        kernels::find_nearest(
            panel, points.view().slice(mine.begin + first, std::min(length, mine.size() - first)),
            &labels[first]);
    }));
    return team.communicator().concatenate_values(labels);
}

struct Polishing {
    Matrix centers;
    Index iterations = 0;
    std::vector<std::int32_t> labels;

    void serialize(Archive& archive) {
        archive("centers", centers);
        archive("iterations", iterations);
        archive("labels", labels);
    }
};

/// Collective. Runs Lloyd's iterations on the weighted points, and then moves each centre to the
/// nearest of its points. Returns the SSE before that last move.
double polish(Context& context, const Team& team, const Matrix& points, const Vector& weights,
              Matrix& result) {
    using kernels::Tally;
    constexpr Index most_iterations = 20;
    Polishing state{result};
    Matrix& centers = state.centers;
    std::vector<std::int32_t>& labels = state.labels;
    Loop loop(context, "polish", state, most_iterations, Progress::Length::at_most);
    while (state.iterations < most_iterations) {
        const auto before = std::exchange(labels, label_points(team, points, centers));
        if (labels == before) break;
        Matrix tallies(centers.rows(), Tally::length(centers.columns()));
        kernels::tally_moves(points.view(), weights, nullptr, labels.data(), tallies.data());
        kernels::move_to_means(tallies, centers);
        loop.step(++state.iterations);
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
    result = centers;
    return std::inner_product(weights.begin(), weights.end(), distances.begin(), 0.0);
}

/// Collective. The centres, and their SSE.
std::pair<Matrix, double> attempt_reduction(Context& context, const Team& team,
                                            const Matrix& points, const Vector& weights, Index k,
                                            const Random& random) {
    Matrix centers;
    const Loop keeps_centers(context, "first centres", centers, 1);
    if (centers.empty()) {
        for (const Index point : greedy_centers(context, team, points, weights, k, random))
            centers.append_row(points.row(point));
    }
    const double sse = polish(context, team, points, weights, centers);
    return {std::move(centers), sse};
}

}  // namespace

Matrix reduce_candidates(Context& context, const Team& team, const Matrix& points,
                         const Vector& weights, Index k, const Random& random) {
    // There are several attempts while they are cheap, and groups of ranks make them side by side.
    const Communicator& ranks = team.communicator();
    const Index attempts =
        std::clamp<Index>((Index{1} << 27) / (std::ssize(points.values()) * k), 1, 8);
    if (attempts == 1)
        return attempt_reduction(context, team, points, weights, k, random.stream(0)).first;

    Log silence;
    Context too_short_to_stop{.log = silence};
    // A round of the greedy choice takes five collectives, which a rank with few values to measure
    // would not win back. So groups stay small, even if some are then left without an attempt.
    constexpr Index least_values_on_rank = 1 << 14;
    const Index group_size = std::max<Index>(1, std::ssize(points.values()) / least_values_on_rank);
    const Index groups = std::min<Index>(
        std::max(attempts, ceil_div(Index{ranks.size()}, group_size)), ranks.size());
    const int number = part_with(ranks.rank(), groups, ranks.size());
    const Team group = team.split(number);
    const Range mine = even_share(number, groups, attempts);

    Matrix best(k, points.columns());
    double least = HUGE_VAL;
    const auto failure = failure_of([&] {
        for (Index attempt = mine.begin; attempt < mine.end; ++attempt) {
            auto [centers, sse] = attempt_reduction(too_short_to_stop, group, points, weights, k,
                                                    random.stream(attempt));
            if (attempt == mine.begin || sse < least) best = std::move(centers);
            if (sse < least) least = sse;
        }
    });
    ranks.agree_on(failure);
    // Lower ranks have made the earlier attempts, so the first of equals wins.
    const int winner =
        ranks.least(group.communicator().is_root() ? least : HUGE_VAL, ranks.rank()).second;
    ranks.broadcast_bytes(std::as_writable_bytes(best.values()), winner);
    return best;
}

}  // namespace shoal::kmeans
