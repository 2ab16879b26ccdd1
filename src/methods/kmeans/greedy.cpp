#include "methods/kmeans/greedy.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/nearest.hpp"
#include "kernels/tally.hpp"

namespace shoal::kmeans {
namespace {

double weighted_sum(const Vector& weights, const Vector& values) {
    return std::inner_product(weights.begin(), weights.end(), values.begin(), 0.0);
}

/// Each next centre is the best of a few points drawn in proportion to their share of the SSE.
Matrix greedy_centers(const Matrix& points, const Vector& weights, Index k, const Random& random) {
    const Index m = points.rows();
    const Index trials = 2 + static_cast<Index>(std::log(static_cast<double>(k)));
    Matrix centers;
    Vector nearest(m, std::numeric_limits<double>::infinity());
    Vector cumulative(m);
    Vector trial(m);
    for (Index j = 0; j < k; ++j) {
        double total = 0;
        for (Index i = 0; i < m; ++i)
            cumulative[i] = total += weights[i] * (j == 0 ? 1 : nearest[i]);

        Index best = -1;
        Vector best_nearest;
        double least = 0;
        for (Index t = 0; t < (j == 0 ? 1 : trials); ++t) {
            const Index drawn = random.stream(j).weighted(cumulative, t);
            kernels::squared_distances(points.view(), points.row(drawn).data(), nullptr,
                                       trial.data());
            for (Index i = 0; i < m; ++i) trial[i] = std::min(trial[i], nearest[i]);
            const double cost = weighted_sum(weights, trial);
            if (best >= 0 && !(cost < least)) continue;
            best = drawn;
            least = cost;
            best_nearest = trial;
        }
        centers.append_row(points.row(best));
        nearest = std::move(best_nearest);
    }
    return centers;
}

/// Returns the SSE.
double polish(const Matrix& points, const Vector& weights, Matrix& centers) {
    using kernels::Tally;
    constexpr int most_iterations = 20;
    std::vector<std::int32_t> labels(points.rows());
    std::vector<std::int32_t> before;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
        kernels::find_nearest({centers, Precision::float64}, points.view(), labels.data());
        if (labels == before) break;
        before = labels;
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
    return weighted_sum(weights, distances);
}

}  // namespace

Matrix reduce_candidates(const Matrix& points, const Vector& weights, Index k,
                         const Random& random) {
    // The other ranks wait meanwhile, so there are several attempts only while they are cheap.
    const Index attempts =
        std::clamp<Index>((Index{1} << 27) / (std::ssize(points.values()) * k), 1, 8);
    Matrix best;
    double least = 0;
    for (Index attempt = 0; attempt < attempts; ++attempt) {
        Matrix centers = greedy_centers(points, weights, k, random.stream(attempt));
        const double sse = polish(points, weights, centers);
        if (attempt > 0 && !(sse < least)) continue;
        best = std::move(centers);
        least = sse;
    }
    return best;
}

}  // namespace shoal::kmeans
