#include "methods/linear/scatter_factor.hpp"

#include <cmath>

#include "algebra/dense.hpp"
#include "algebra/triangular.hpp"
#include "kernels/algebra/cholesky.hpp"
#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/scatter.hpp"
#include "kernels/algebra/triangle.hpp"
#include "shoal/core/random.hpp"
#include "statistics/moments.hpp"

namespace shoal::linear {
namespace {

/// Of the correlation matrix. Rounding grows by about its inverse.
constexpr double least_eigenvalue = 0x1p-16;

/// The values of a `Factor`, whose first columns after the constant have these means, and the
/// scatter matrix R'R. Any other column is zeros.
Vector factor_values(Index terms, double weight, std::span<const double> means, const Matrix& r) {
    Vector values(Factor::size_for(terms));
    values[0] = std::sqrt(weight);
    for (Index i = 0; i < r.rows(); ++i) {
        values[1 + i] = values[0] * means[i];
        std::ranges::copy(r.row(i).subspan(i),
                          &values[kernels::triangle_row(terms + 2, 1 + i) + 1 + i]);
    }
    return values;
}

/// Estimates the least eigenvalue of the correlation matrix by inverse iteration.
bool is_well_conditioned(const Matrix& scatter, const Matrix& r) {
    const Index n = r.rows();
    Vector x(n);
    Random(0).fill_normal(x);
    for (int round = 0; round < 3; ++round) {
        const double length = std::sqrt(kernels::dot(x.data(), x.data(), n));
        for (Index j = 0; j < n; ++j) x[j] *= std::sqrt(scatter(j, j)) / length;
        x = solve_normal(r, std::move(x));
        for (Index j = 0; j < n; ++j) x[j] *= std::sqrt(scatter(j, j));
    }
    return std::sqrt(kernels::dot(x.data(), x.data(), n)) * least_eigenvalue < 1;
}

/// From the scatter moments of the terms and the target. Empty, if that would lose digits.
Vector sound_factor_values(Index terms, std::span<const double> moments) {
    if (moments[0] == 0) return Vector(Factor::size_for(terms));
    const Index order = terms + 1;
    const Matrix scatter = kernels::unpacked(moments.subspan(1 + order), order);
    for (Index j = 0; j < order; ++j) {
        if (!(scatter(j, j) > 0x1p-900)) return {};  // products may have underflowed
    }
    const std::optional<Matrix> lower = kernels::cholesky(scatter, least_eigenvalue);
    if (!lower) return {};
    const Matrix r = transposed(*lower);
    if (!is_well_conditioned(scatter, r)) return {};
    return factor_values(terms, moments[0], moments.subspan(1, order), r);
}

/// Collective. The scatter moments of the terms and the target in each part, in double.
Vector scatter_of_parts(const Table& table, Index parts, const FindParts& find_parts) {
    const Index order = table.columns() + 1;
    const Index size = kernels::scatter_moments_size(order);
    const auto accumulate = [&](const Block& block, Partial moments) {
        for_each_part(block, parts, find_parts, [&](Index part, auto members) {
            const Index n = std::ssize(members);
            const Scratch<double> rows(n * order);
            const Scratch<double> weights(n);
            for (Index at = 0; at < n; ++at) {
                block.features.copy_row(members[at], &rows[at * order]);
                rows[(at + 1) * order - 1] = block.target[members[at]];
                weights[at] = block.weight(members[at]);
            }
            kernels::add_to_scatter({rows.data(), n, order}, weights.first(n),
                                    moments.subspan(part * size, size));
        });
    };
    const auto merge = [&](Partial moments, std::span<const double> more) {
        for (Index at = 0; at < parts * size; at += size)
            kernels::merge_scatter(order, moments.subspan(at, size), more.subspan(at, size));
    };
    return reduce(table, parts * size, accumulate, merge);
}

}  // namespace

std::vector<Factor> factors_by_scatter(const Table& table, Index parts,
                                       const FindParts& find_parts) {
    const Communicator& ranks = table.communicator();
    const Index p = table.columns();
    const Index size = kernels::scatter_moments_size(p + 1);
    Vector moments = scatter_of_parts(table, parts, find_parts);

    const Range mine = ranks.share_of(parts);
    std::vector<Vector> own(mine.size());
    ranks.agree_on(table.team().for_each(mine, [&](Index part) {
        own[part - mine.begin] =
            sound_factor_values(p, std::span(moments).subspan(part * size, size));
    }));
    moments = {};
    if (ranks.combined(std::ranges::count(own, Vector()), Communicator::Operation::max) > 0)
        return {};
    std::vector<Factor> factors;
    for (const Vector& values : ranks.gather_lists(std::move(own))) factors.emplace_back(p, values);
    return factors;
}

std::optional<Factor> rough_ridge_factor(const Table& terms, double ridge) {
    const Index p = terms.columns();
    Scatter scatter = scatter_of(terms);
    const Vector values = terms.communicator().from_root([&] {
        for (Index j = 0; j < p; ++j) scatter.matrix(j, j) += ridge;
        // A pivot must stand well above the rounding of the sums of products.
        const double rounding = terms.schema().precision == Precision::float32 ? 0x1p-23 : 0x1p-52;
        const std::optional<Matrix> lower = kernels::cholesky(scatter.matrix, 256 * rounding);
        if (!lower) return Vector();
        scatter.matrix = {};
        return factor_values(p, scatter.columns.weight, scatter.columns.mean, transposed(*lower));
    });
    return values.empty() ? std::nullopt : std::optional(Factor(p, values));
}

}  // namespace shoal::linear
