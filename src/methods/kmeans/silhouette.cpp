#include "methods/kmeans/silhouette.hpp"

#include <cmath>
#include <numeric>

#include "kernels/algebra/sparse.hpp"
#include "kernels/distance/nearest.hpp"
#include "table/rows/sampling.hpp"

namespace shoal::kmeans {
namespace {

/// The cluster and weight of each sampled row, and each cluster's count and weight in the sample.
struct SampledClusters {
    std::vector<std::int32_t> labels;
    Vector weights;
    std::vector<Index> counts;
    Vector sizes;  // by weight
};

/// Collective. `rows` are in rising order.
Vector weights_of_rows(const Table& table, const std::vector<Index>& rows) {
    if (!table.schema().weighted) return Vector(rows.size(), 1.0);
    return reduce(table, std::ssize(rows), [&](const Block& block, Partial weights) {
        for (Index i = 0; i < block.rows(); ++i) {
            const auto found = std::ranges::lower_bound(rows, block.global_row(i));
            if (found != rows.end() && *found == block.global_row(i))
                weights[found - rows.begin()] = block.weight(i);
        }
    });
}

/// (b - a) / max(a, b), where a is the row's mean distance to the others of its cluster, and b the
/// least mean distance to another cluster.
double silhouette_of(Index row, const double* squares, const SampledClusters& sample) {
    const auto& [labels, weights, counts, sizes] = sample;
    const Index own = labels[row];
    if (counts[own] == std::ssize(labels) || sizes[own] <= weights[row]) return 0;

    Vector sums(sizes.size());
    for (std::size_t i = 0; i < labels.size(); ++i)
        sums[labels[i]] += weights[i] * std::sqrt(squares[i]);
    const double within = sums[own] / (sizes[own] - weights[row]);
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
    SampledClusters sample{labels, weights_of_rows(table, rows), std::vector<Index>(centers.rows()),
                           Vector(centers.rows())};
    for (Index i = 0; i < count; ++i) {
        ++sample.counts[labels[i]];
        sample.sizes[labels[i]] += sample.weights[i];
    }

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
        scores[at] = sample.weights[row] * silhouette_of(row, squares.data(), sample);
    });
    scores = table.communicator().concatenate_values(scores);
    return std::accumulate(scores.begin(), scores.end(), 0.0) /
           std::accumulate(sample.sizes.begin(), sample.sizes.end(), 0.0);
}

}  // namespace shoal::kmeans
