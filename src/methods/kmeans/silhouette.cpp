#include "methods/kmeans/silhouette.hpp"

#include <cmath>
#include <numeric>

#include "kernels/nearest.hpp"
#include "table/sampling.hpp"

namespace shoal::kmeans {
namespace {

/// (b - a) / max(a, b), where a is the row's mean distance to the others of its cluster, and b the
/// least mean distance to another cluster.
double silhouette_of(Index row, const Matrix& sample, std::span<const std::int32_t> labels,
                     const Vector& sizes) {
    const Index own = labels[row];
    if (sizes[own] == 1 || sizes[own] == static_cast<double>(sample.rows())) return 0;
    const Scratch<double> squares(sample.rows());
    kernels::squared_distances(sample.view(), sample.row(row).data(), nullptr, squares.data());
    Vector sums(sizes.size());
    for (Index i = 0; i < sample.rows(); ++i) sums[labels[i]] += std::sqrt(squares[i]);
    const double within = sums[own] / (sizes[own] - 1);
    double between = HUGE_VAL;
    for (Index c = 0; c < std::ssize(sizes); ++c) {
        if (c != own && sizes[c] > 0) between = std::min(between, sums[c] / sizes[c]);
    }
    return between == within ? 0 : (between - within) / std::max(between, within);
}

}  // namespace

double silhouette(const Table& table, const Matrix& centers, const Random& random) {
    const Index wanted = std::clamp<Index>(20 * centers.rows(), 1000, 4000);
    const Matrix sample = fetch_rows(table, random_rows(table, wanted, random));

    std::vector<std::int32_t> labels(sample.rows());
    kernels::find_nearest(kernels::CenterPanel(centers, Precision::float64), sample.view(),
                          labels.data());
    Vector sizes(centers.rows());
    for (const Index label : labels) ++sizes[label];

    const Range mine = table.communicator().share_of(sample.rows());
    Vector scores(mine.size());
    table.team().run_all(mine.size(), [&](Index at) {
        scores[at] = silhouette_of(mine.begin + at, sample, labels, sizes);
    });
    scores = table.communicator().concatenate_values(scores);
    return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
}

}  // namespace shoal::kmeans
