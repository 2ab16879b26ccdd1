#include "algebra/subspace_iteration.hpp"

#include <algorithm>
#include <cmath>

#include "algebra/dense.hpp"
#include "algebra/symmetric_eigen.hpp"
#include "kernels/algebra/householder.hpp"

namespace shoal {
namespace {

constexpr double tolerance = 1e-9;

/// Rounding in the products leaves residuals of this share of the largest eigenvalue.
constexpr double rounding_floor = 1e-13;

void append_rows(Matrix& matrix, const Matrix& more) {
    for (Index i = 0; i < more.rows(); ++i) matrix.append_row(more.row(i));
}

SymmetricEigen eigen_of(const Matrix& nearly_symmetric) {
    Vector packed;
    for (Index i = 0; i < nearly_symmetric.rows(); ++i) {
        for (Index j = 0; j <= i; ++j) {
            packed.push_back((nearly_symmetric(i, j) + nearly_symmetric(j, i)) / 2);
        }
    }
    return {std::move(packed), nearly_symmetric.rows()};
}

/// An orthonormal basis for the part of `rows`, each of length 1, that is orthogonal to `basis`.
/// The second round removes the rounding error that the first has magnified.
Matrix new_directions(Matrix rows, const Matrix& basis) {
    for (int round = 0; round < 2 && !rows.empty(); ++round) {
        const Matrix known = product(inner_products(rows, basis), basis);
        kernels::add_scaled(-1, known.data(), rows.data(), std::ssize(rows.values()));
        const SymmetricEigen gram = eigen_of(inner_products(rows, rows));
        const Index rank = std::ranges::count_if(gram.values(), [](double v) { return v > 1e-10; });
        if (rank == 0) return {};
        Matrix mixture = gram.vectors(rank);
        for (Index i = 0; i < rank; ++i) {
            for (double& entry : mixture.row(i)) entry /= std::sqrt(gram.values()[i]);
        }
        rows = product(mixture, rows);
    }
    return rows;
}

}  // namespace

SubspaceIteration::SubspaceIteration(Index order, Index wanted, const Random& random)
    : wanted_(wanted), directions_(std::min(order, width(wanted)), order) {
    random.fill_normal(directions_.values());
    directions_ = orthonormal_rows(directions_);
}

void SubspaceIteration::advance(const Matrix& images) {
    const Index previous = std::ssize(values_);
    append_rows(basis_, directions_);
    append_rows(images_, images);
    const Index tracked = std::min(basis_.rows(), width(wanted_));

    // Rayleigh-Ritz: the best estimates within the basis. The basis then shrinks to them and the
    // previous estimates, which were its first rows.
    const SymmetricEigen ritz = eigen_of(inner_products(basis_, images_));
    values_.assign(ritz.values().begin(), ritz.values().begin() + tracked);
    Matrix kept = ritz.vectors(tracked);
    for (Index i = 0; i < previous; ++i) {
        Vector unit(basis_.rows());
        unit[i] = 1;
        kept.append_row(unit);
    }
    kept = orthonormal_rows(kept);
    basis_ = product(kept, basis_);
    images_ = product(kept, images_);

    const Index order = basis_.columns();
    const double largest = std::max(values_[0], 0x1p-1000);
    Matrix residuals;
    residual_ = 0;
    for (Index i = 0; i < tracked; ++i) {
        Vector residual(images_.row(i).begin(), images_.row(i).end());
        kernels::add_scaled(-values_[i], basis_.row(i).data(), residual.data(), order);
        for (double& entry : residual) entry /= largest;
        const double length = std::sqrt(kernels::dot(residual.data(), residual.data(), order));
        const double relative = length / std::max(values_[i] / largest, rounding_floor / tolerance);
        if (i < wanted_) residual_ = std::max(residual_, relative);
        if (relative <= tolerance) continue;
        for (double& entry : residual) entry /= length;
        residuals.append_row(residual);
    }
    directions_ = residual_ <= tolerance ? Matrix() : new_directions(std::move(residuals), basis_);
}

Matrix SubspaceIteration::vectors() const {
    const auto leading = basis_.values().first(wanted_ * basis_.columns());
    return {wanted_, basis_.columns(), Vector(leading.begin(), leading.end())};
}

void SubspaceIteration::serialize(Archive& archive) {
    archive("wanted", wanted_);
    archive("basis", basis_);
    archive("images", images_);
    archive("directions", directions_);
    archive("values", values_);
    archive("residual", residual_);
}

}  // namespace shoal
