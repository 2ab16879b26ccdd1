#include <cmath>

#include "algebra/block_lanczos.hpp"
#include "algebra/dense.hpp"
#include "algebra/symmetric_eigen.hpp"
#include "support/data.hpp"

namespace shoal::test {
namespace {

/// A symmetric matrix with these eigenvalues, in a random basis or in the plain one.
Matrix with_spectrum(const Vector& values, bool rotated = true) {
    const Index n = std::ssize(values);
    Matrix diagonal(n, n);
    for (Index i = 0; i < n; ++i) diagonal(i, i) = values[i];
    if (!rotated) return diagonal;
    const Matrix basis = orthonormal_rows(normal_rows(n, n));
    return product(transposed(basis), product(diagonal, basis));
}

void expect_eigenpairs(const Matrix& a, const Vector& values, const Matrix& vectors,
                       double tolerance) {
    const Matrix images = product(vectors, a);
    const Matrix gram = inner_products(vectors, vectors);
    for (Index i = 0; i < vectors.rows(); ++i) {
        Vector scaled(vectors.row(i).begin(), vectors.row(i).end());
        for (double& entry : scaled) entry *= values[i];
        Vector unit(vectors.rows());
        unit[i] = 1;
        EXPECT_LE(largest_difference(images.row(i), scaled), tolerance * values[0]) << "pair " << i;
        EXPECT_LT(largest_difference(gram.row(i), unit), std::max(1e-12, tolerance / 20))
            << "pair " << i;
    }
}

/// Spread out, repeated, nearly repeated, of low rank, steeply graded, and all zero.
std::vector<Vector> hard_spectra(Index n) {
    std::vector<Vector> spectra(6);
    for (Index i = 0; i < n; ++i) {
        const auto place = static_cast<double>(i);
        spectra[0].push_back(1e150 / (1 + place));
        spectra[1].push_back(i < 12 ? 5 : 1);
        spectra[2].push_back(1 - place * 1e-15);
        spectra[3].push_back(i < 3 ? 1e-150 * (3 - place) : 0);
        spectra[4].push_back(std::pow(0.1, place));
        spectra[5].push_back(0);
    }
    return spectra;
}

}  // namespace

TEST(SymmetricEigen, VectorsThatLeaveAResidualAreFoundAgainByEigen) {
    const Index order = 90;
    Vector diagonal;
    for (Index i = 0; i < order; ++i) diagonal.push_back(static_cast<double>(i));
    const Vector off_diagonal(order - 1, 0.4);
    const auto right = tridiagonal_eigen(diagonal, off_diagonal, Want::vectors);
    // Half-way between two eigenvalues, inverse iteration settles on neither vector.
    const Vector wrong{(right.values[0] + right.values[1]) / 2, right.values[1]};
    const Matrix found = tridiagonal_eigenvectors(diagonal, off_diagonal, wrong);
    ASSERT_EQ(found.rows(), 2);
    for (const Index i : {0, 1})
        EXPECT_EQ(largest_difference(found.row(i), right.vectors.row(i)), 0);
}

TEST(SymmetricEigen, SolvesHardSpectra) {
    for (const auto& [n, count] : {std::pair<Index, Index>{1, 1},
                                   {2, 2},
                                   {30, 30},
                                   {120, 35},
                                   {90, 80},
                                   {27, 2},
                                   {181, 15}}) {
        for (const Vector& spectrum : hard_spectra(n)) {
            for (const bool rotated : {true, false}) {
                const Matrix a = with_spectrum(spectrum, rotated);
                Vector packed;
                for (Index i = 0; i < n; ++i)
                    packed.insert(packed.end(), a.row(i).begin(), a.row(i).begin() + i + 1);
                const SymmetricEigen eigen(packed, n);
                EXPECT_LE(largest_difference(eigen.values(), spectrum), 1e-13 * spectrum[0]);
                expect_eigenpairs(a, spectrum, eigen.vectors(count), 1e-12);
                const SymmetricEigen leading(packed, n, count);
                EXPECT_LE(largest_difference(leading.values(), std::span(spectrum).first(count)),
                          1e-13 * spectrum[0]);
                expect_eigenpairs(a, spectrum, leading.vectors(count), 1e-12);
            }
        }
    }
}

TEST(ParallelSymmetricEigen, SharedSweepsChangeNoBit) {
    constexpr Index n = 477;  // past where sharing begins, and no whole number of bands
    const Matrix noise = normal_rows(n, n);
    Matrix a(n, n);
    Vector packed;
    for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j <= i; ++j) packed.push_back(a(i, j) = a(j, i) = noise(i, j));
    }
    const SymmetricEigen serial(packed, n, 9);
    expect_eigenpairs(a, serial.values(), serial.vectors(9), 1e-12);
    const Team team(world(), world().size() == 1 ? 4 : 1);
    const SymmetricEigen shared(packed, n, 9, &team);
    EXPECT_EQ(shared.values(), serial.values());
    EXPECT_EQ(shared.vectors(9), serial.vectors(9));
}

TEST(SymmetricEigen, ASmallValueKeepsItsDigitsBesideAHugeOne) {
    constexpr Index n = 40;
    Vector packed(n * (n + 1) / 2);
    packed[0] = 2;  // a block of 2, 1; 1, 2
    packed[1] = 1;
    packed[2] = 2;
    packed.back() = 1e30;
    const Vector values = SymmetricEigen(packed, n, 3).values();
    EXPECT_THAT(values, ElementsAre(1e30, testing::DoubleEq(3), testing::DoubleEq(1)));
}

TEST(BlockLanczos, ConvergesOnHardSpectra) {
    const Index n = 200;
    std::vector<Vector> spectra = hard_spectra(n);
    for (double& value : spectra[0]) value /= 1e150;
    for (double& value : spectra[3]) value *= 1e150;
    spectra.emplace_back();
    for (int i = 0; i < n; ++i) spectra.back().push_back(2 - i / 200.0);  // flat, like noise
    Team team(Communicator::alone(), 1);
    for (const bool rotated : {true, false}) {
        for (const Vector& spectrum : spectra) {
            const Matrix a = with_spectrum(spectrum, rotated);
            BlockLanczos solver(team, n, 6, BlockLanczos::Goal::vectors, Random(0));
            const Index width = solver.basis().width();
            solver.start();
            for (int passes = 0; !solver.converged() && passes < 60; ++passes) {
                solver.step([&](const double* block, double* images) {
                    const Matrix found = product(a, {n, width, Vector(block, block + n * width)});
                    std::ranges::copy(found.values(), images);
                });
                solver.restore(solver.save());
            }
            EXPECT_TRUE(solver.converged());
            expect_eigenpairs(a, spectrum, solver.finish(), 2e-9);
        }
    }
}

}  // namespace shoal::test
