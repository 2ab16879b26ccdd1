#include "algebra/dense.hpp"

// A private copy of Eigen: a host program's own keeps its settings, and its code never stands in
// for this file's at link time.
#define Eigen shoal_eigen  // NOLINT(readability-identifier-naming)
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <mutex>

#include "kernels/algebra/cholesky.hpp"
#include "kernels/algebra/projection.hpp"
#include "shoal/core/error.hpp"

namespace shoal {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const RowMajor> mapped(const Matrix& matrix) {
    return {matrix.data(), matrix.rows(), matrix.columns()};
}

Eigen::Map<RowMajor> mapped(Matrix& matrix) {
    return {matrix.data(), matrix.rows(), matrix.columns()};
}

Eigen::VectorXd copied(const Vector& vector) {
    return Eigen::Map<const Eigen::VectorXd>(vector.data(), std::ssize(vector));
}

/// Eigen blocks its products by the CPU's cache sizes, and that sets the order of their sums.
void fix_blocking() {
    static std::once_flag once;
    std::call_once(once, Eigen::setCpuCacheSizes, Index{32} << 10, Index{1} << 20, Index{8} << 20);
}

}  // namespace

Eigenpairs tridiagonal_eigen(const Vector& diagonal, const Vector& off_diagonal, Want want) {
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
    solver.computeFromTridiagonal(
        copied(diagonal), copied(off_diagonal),
        want == Want::vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    if (solver.info() != Eigen::Success)
        throw Error(Status::failed, "eigenvalues did not converge");
    const Index n = std::ssize(diagonal);
    Eigenpairs pairs{Vector(n), want == Want::vectors ? Matrix(n, n) : Matrix()};
    for (Index i = 0; i < n; ++i) {
        pairs.values[i] = solver.eigenvalues()[n - 1 - i];
        if (want == Want::vectors) {
            std::copy_n(solver.eigenvectors().col(n - 1 - i).data(), n,
                        pairs.vectors.row(i).data());
        }
    }
    return pairs;
}

Matrix transposed(const Matrix& a) {
    Matrix result(a.columns(), a.rows());
    // In strips, so that each cache line of a large matrix is fetched once.
    constexpr Index strip = 16;
    for (Index first = 0; first < a.rows(); first += strip) {
        const Index count = std::min(strip, a.rows() - first);
        mapped(result).middleCols(first, count) = mapped(a).middleRows(first, count).transpose();
    }
    return result;
}

Matrix product(const Matrix& a, const Matrix& b) {
    fix_blocking();
    Matrix result(a.rows(), b.columns());
    mapped(result).noalias() = mapped(a) * mapped(b);
    return result;
}

Matrix inner_products(const Matrix& a, const Matrix& b) {
    fix_blocking();
    Matrix result(a.rows(), b.rows());
    mapped(result).noalias() = mapped(a) * mapped(b).transpose();
    return result;
}

Matrix orthonormal_rows(const Matrix& a) {
    fix_blocking();
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(mapped(a).transpose());
    Eigen::MatrixXd q = Eigen::MatrixXd::Identity(a.columns(), std::min(a.rows(), a.columns()));
    q.applyOnTheLeft(qr.householderQ());
    return {q.cols(), q.rows(), Vector(q.data(), q.data() + q.size())};
}

std::optional<Matrix> cholesky(const Matrix& a) {
    return kernels::cholesky(a, 0x1p-48);
}

Matrix damped_cholesky(Matrix a) {
    for (int digits = 14; digits >= 0; digits -= 2) {
        if (std::optional<Matrix> lower = cholesky(a)) return std::move(*lower);
        for (Index j = 0; j < a.rows(); ++j)
            a(j, j) = a(j, j) > 0 ? a(j, j) * (1 + std::pow(10.0, -digits)) : 1;
    }
    throw input_error(
        "a matrix that should be positive definite is not. Rescale the columns, with --step "
        "standardize");
}

Matrix inverse_of_lower(const Matrix& lower) {
    return kernels::inverse_of_lower(lower);
}

Matrix product_in_lanes(const Matrix& a, const Matrix& b) {
    Matrix result(a.rows(), b.columns());
    kernels::apply_map_in_double(kernels::AffineMap(b, {}), a.view(), result.data());
    return result;
}

void make_largest_entries_positive(Matrix& components) {
    for (Index i = 0; i < components.rows(); ++i) {
        const auto row = components.row(i);
        const double largest =
            std::ranges::max(row, {}, [](double value) { return std::abs(value); });
        for (double& value : row) value = (largest < 0 ? -value : value) + 0.0;
    }
}

}  // namespace shoal

#undef Eigen
