#include "methods/kmeans/silhouette.hpp"

#include <cmath>
#include <numeric>

#include "kernels/nearest.hpp"
#include "kernels/sparse.hpp"
#include "table/sampling.hpp"

namespace shoal::kmeans {
namespace {

/// (b - a) / max(a, b), where a is the row's mean distance to the others of its cluster, and b the
/// least mean distance to another cluster.
double silhouette_of(Index row, const double* squares, std::span<const std::int32_t> labels,
                     const Vector& sizes) {
    const Index count = std::ssize(labels);
    const Index own = labels[row];
    if (sizes[own] == 1 || sizes[own] == static_cast<double>(count)) return 0;

    Vector sums(sizes.size());
    for (Index i = 0; i < count; ++i) sums[labels[i]] += std::sqrt(squares[i]);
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
    std::vector<Index> rows = random_rows(table, wanted, random);
    std::ranges::sort(rows);
    const Index count = std::ssize(rows);
    const bool is_sparse = table.schema().sparse_entries.has_value();
    const SparseRows sparse = is_sparse ? fetch_sparse_rows(table, rows) : SparseRows();
    const Matrix dense = is_sparse ? Matrix() : fetch_rows(table, rows);
    std::vector<std::int32_t> labels(count);
    if (is_sparse) {
        kernels::SparseCenters(centers).find_nearest(sparse, labels.data(), Vector(count).data());
    } else {
        kernels::find_nearest(kernels::CenterPanel(centers, Precision::float64), dense.view(),
                              labels.data());
    }
    Vector sizes(centers.rows());
    for (const Index label : labels) ++sizes[label];

    const Range mine = table.communicator().share_of(count);
    Vector scores(mine.size());
    table.team().run_all(mine.size(), [&](Index at) {
        const Index row = mine.begin + at;
        const Scratch<double> squares(count);
        if (is_sparse) {
            kernels::offer_sparse_neighbors(
                {}, sparse, {row, row + 1}, sparse, std::array{HUGE_VAL}.data(),
                [&](Index /*query*/, Index other, double distance) { squares[other] = distance; });
        } else {
            kernels::squared_distances(dense.view(), dense.row(row).data(), nullptr,
                                       squares.data());
        }
        scores[at] = silhouette_of(row, squares.data(), labels, sizes);
    });
    scores = table.communicator().concatenate_values(scores);
    return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
}

}  // namespace shoal::kmeans
