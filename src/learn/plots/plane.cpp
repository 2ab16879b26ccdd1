#include "learn/plots/plane.hpp"

#include <fmt/format.h>

#include <numeric>

#include "algebra/symmetric_eigen.hpp"
#include "learn/plots/plot_parts.hpp"

namespace shoal {
namespace {

Matrix less_center(Matrix rows, const Vector& center) {
    for (Index i = 0; i < rows.rows(); ++i) {
        for (Index j = 0; j < rows.columns(); ++j) rows(i, j) -= center[j];
    }
    return rows;
}

Vector mean_row(const Block& block, Index columns) {
    Vector mean(columns);
    const auto add = [&](Index j, double value) {
        mean[j] += value / static_cast<double>(block.rows());
    };
    for (Index i = 0; i < block.rows(); ++i) {
        if (block.sparse) block.sparse->for_each(i, add);
        for (Index j = 0; j < block.features.columns(); ++j) add(j, block.features(i, j));
    }
    return mean;
}

double sparse_dot(const SparseRows& rows, Index i, std::span<const double> dense) {
    double sum = 0;
    rows.for_each(i, [&](Index j, double value) { sum += value * dense[j]; });
    return sum;
}

/// The two leading principal directions. Centring would make the rows dense, so it is applied to
/// their Gram matrix instead.
Eigenpairs sparse_directions(const SparseRows& rows, const Vector& center) {
    const Index n = rows.rows();
    const double center_squared =
        std::inner_product(center.begin(), center.end(), center.begin(), 0.0);
    Vector with_center(n);
    Matrix products(n, n);
    Vector dense(rows.columns);
    for (Index i = 0; i < n; ++i) {
        with_center[i] = sparse_dot(rows, i, center);
        rows.for_each(i, [&](Index j, double value) { dense[j] = value; });
        for (Index other = 0; other <= i; ++other)
            products(i, other) = sparse_dot(rows, other, dense) - with_center[i] -
                                 with_center[other] + center_squared;
        rows.for_each(i, [&](Index j, double /*value*/) { dense[j] = 0; });
    }
    const SymmetricEigen eigen(products);
    const Matrix shares = eigen.vectors(2);  // each sums to 0, so the centre cancels
    Matrix axes(2, rows.columns);
    for (Index c = 0; c < 2; ++c) {
        for (Index i = 0; i < n; ++i)
            rows.for_each(i, [&](Index j, double value) { axes(c, j) += shares(c, i) * value; });
    }
    return {eigen.values(), orthonormal_rows(axes)};
}

}  // namespace

Plane::Plane(const RowSample& sample, const Schema& schema) : center(schema.width()) {
    const Index p = schema.width();
    const bool is_sparse = sample.sparse.columns > 0;
    if (p <= 2) {
        axes = Matrix(p, p);
        for (Index j = 0; j < p; ++j) axes(j, j) = 1;
        titles = schema.names();
    } else {
        center = mean_row(sample.as_block(), p);
        const Eigenpairs eigen = is_sparse
                                     ? sparse_directions(sample.sparse, center)
                                     : leading_directions(less_center(sample.features, center), 2);
        axes = eigen.vectors;
        make_largest_entries_positive(axes);
        const double total = std::accumulate(eigen.values.begin(), eigen.values.end(), 0.0);
        for (Index i = 0; i < 2; ++i)
            titles.push_back(fmt::format("the sample's pc{} ({} of its variance)", i,
                                         percent(eigen.values[i] / total)));
    }
    if (!is_sparse) {
        sampled = places(sample.features);
        return;
    }
    const Matrix origin = places(Matrix(1, p));
    sampled = Matrix(sample.size(), axes.rows());
    for (Index i = 0; i < sample.size(); ++i) {
        for (Index c = 0; c < axes.rows(); ++c)
            sampled(i, c) = origin(0, c) + sparse_dot(sample.sparse, i, axes.row(c));
    }
}

Matrix Plane::places(const Matrix& rows) const {
    return inner_products(less_center(rows, center), axes);
}

}  // namespace shoal
