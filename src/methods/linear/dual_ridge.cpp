#include "methods/linear/dual_ridge.hpp"

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "algebra/triangular.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/projection.hpp"
#include "kernels/algebra/scatter.hpp"

namespace shoal::linear {
namespace {

/// As in `Estimates`, but that of the intercept lacks the 1 / weight of the target's mean. With W
/// the columns times the inverse of `root`, transposed, the covariance of the coefficients is
/// (1 - W W') / ridge. Nothing, if that difference would cost too many digits.
std::optional<Vector> dual_variances(const Rows& columns, const Matrix& root, const Vector& means,
                                     double ridge) {
    const Index n = columns.columns();
    const Index p = columns.rows();
    Matrix whitened(p, n);
    kernels::apply_map_in_double({transposed(inverse_of_lower(root)), {}}, columns,
                                 whitened.data());
    Vector through_means(n);
    Vector variances(1 + p);
    for (Index j = 0; j < p; ++j) {
        const double* term = whitened.row(j).data();
        const double unexplained = 1 - kernels::dot(term, term, n);
        if (unexplained < 1e-4) return std::nullopt;
        variances[1 + j] = unexplained / ridge;
        kernels::add_scaled(means[j], term, through_means.data(), n);
    }
    const double rest = kernels::dot(means.data(), means.data(), p) -
                        kernels::dot(through_means.data(), through_means.data(), n);
    variances[0] = std::max(rest, 0.0) / ridge;
    return variances;
}

/// `columns` has a row for each term, for the target and for the weights.
std::optional<Estimates> solve_dual(Matrix columns, double ridge, bool no_intercept,
                                    bool with_variances) {
    const Index n = columns.columns();
    const Index p = columns.rows() - 2;
    const std::span<const double> weights = columns.row(p + 1);
    Estimates fit{.weight = std::accumulate(weights.begin(), weights.end(), 0.0)};
    Vector roots(n);
    std::ranges::transform(weights, roots.begin(), [](double w) { return std::sqrt(w); });

    Vector means(p + 1);
    for (Index j = 0; j <= p; ++j) {
        double squares = 0;
        kernels::column_moments({columns.row(j).data(), n, 1}, weights, &means[j], &squares);
        fit.centred_squares = squares;  // the last is the target's
        fit.raw_squares = squares + fit.weight * means[j] * means[j];
        if (!std::isfinite(fit.raw_squares)) return std::nullopt;
        if (no_intercept) means[j] = 0;
        for (Index i = 0; i < n; ++i) columns(j, i) = (columns(j, i) - means[j]) * roots[i];
    }
    for (double& root : roots) root /= std::sqrt(fit.weight);
    const Rows terms = columns.view().slice(0, p);
    const auto root =
        root_of_products(products_of_rows(terms), ridge, no_intercept ? Vector() : roots);
    if (!root) return std::nullopt;
    std::optional<Vector> variances =
        with_variances ? dual_variances(terms, *root, means, ridge) : Vector(1 + p, NAN);
    if (!variances) return std::nullopt;
    fit.variances = std::move(*variances);
    fit.variances[0] += no_intercept ? NAN : 1 / fit.weight;

    // The residuals are the ridge times the dual solution.
    const Vector dual =
        solve_normal(transposed(*root), {columns.row(p).begin(), columns.row(p).end()});
    for (const double entry : dual) fit.rss += std::pow(ridge * entry, 2);
    for (Index j = 0; j < p; ++j) {
        fit.coefficients.push_back(kernels::dot(columns.row(j).data(), dual.data(), n));
        fit.kept.push_back(j);
    }
    if (!no_intercept)
        fit.intercept = means[p] - kernels::dot(means.data(), fit.coefficients.data(), p);
    return fit;
}

}  // namespace

Matrix rows_on_root(const Table& table) {
    const Index width = table.columns() + 2;
    const Range mine = table.partition().my_blocks();
    std::vector<Vector> by_block(mine.size());
    for_each_block(table, [&](const Block& block) {
        Vector& rows = by_block[block.number - mine.begin];
        rows.resize(block.rows() * width);
        for (Index i = 0; i < block.rows(); ++i) {
            block.copy_row(i, &rows[i * width]);
            rows[(i + 1) * width - 2] = block.target[i];
            rows[(i + 1) * width - 1] = block.weight(i);
        }
    });
    Vector own;
    own.reserve(std::min(table.rows(), table.partition().my_rows().size()) * width);
    for (Vector& rows : by_block) {
        own.insert(own.end(), rows.begin(), rows.end());
        rows = {};
    }
    own = table.communicator().gather_values_to_root(std::move(own));
    const Index rows = std::ssize(own) / width;
    return {rows, width, std::move(own)};
}

Matrix products_of_rows(const Rows& columns) {
    Vector packed(kernels::packed_size(columns.columns()));
    kernels::add_gram_matrix(columns, packed.data());
    return kernels::unpacked(packed, columns.columns());
}

std::optional<Matrix> root_of_products(Matrix products, double ridge, const Vector& constant,
                                       double largest) {
    const Index n = products.rows();
    for (Index i = 0; i < n; ++i) largest = std::max(largest, products(i, i) += ridge);
    // Nothing lies in that direction, so filling it changes no result, and keeps the pivots large.
    for (Index i = 0; i < std::ssize(constant); ++i)
        kernels::add_scaled(largest * constant[i], constant.data(), products.row(i).data(), n);
    std::optional<Matrix> root = cholesky(products);
    for (Index i = 0; i < n; ++i) {
        if (!root || !((*root)(i, i) * (*root)(i, i) > 1e-6 * largest)) return std::nullopt;
    }
    return root;
}

bool suits_dual_ridge(Index rows, Index terms, double ridge) {
    return ridge > 0 && terms > 64 && 2 * rows <= terms;
}

Index dual_ridge_bytes(Index rows, Index terms) {
    return 8 * rows * (3 * terms + 7 * rows);
}

std::optional<Estimates> dual_ridge(const Table& terms, double ridge, bool no_intercept,
                                    bool with_variances) {
    Matrix rows = rows_on_root(terms);
    std::optional<Estimates> fit;
    const bool is_solved = terms.communicator().from_root([&] {
        fit = solve_dual(transposed(std::exchange(rows, {})), ridge, no_intercept, with_variances);
        return fit.has_value();
    });
    return is_solved ? std::optional(std::move(fit).value_or(Estimates())) : std::nullopt;
}

}  // namespace shoal::linear
