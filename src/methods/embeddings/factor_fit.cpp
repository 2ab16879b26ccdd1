#include "methods/embeddings/factor_fit.hpp"

#include <cmath>
#include <complex>
#include <numeric>

#include "algebra/minimizer.hpp"
#include "algebra/symmetric_eigen.hpp"

namespace shoal::embeddings {
namespace {

/// The best loadings and their discrepancy for the noise variances `least_noise` + exp(`point`).
/// Writes the discrepancy's gradient with respect to `point`.
Factors factors_at(const Matrix& correlation, Index count, const Vector& point, Vector& gradient) {
    const Index p = correlation.rows();
    Factors factors{.noise = point};
    for (double& value : factors.noise) value = least_noise + std::exp(std::min(value, 50.0));
    Matrix scaled = correlation;
    for (Index i = 0; i < p; ++i) {
        for (Index j = 0; j <= i; ++j)
            scaled(i, j) /= std::sqrt(factors.noise[i] * factors.noise[j]);
        factors.discrepancy += std::log(factors.noise[i]) + scaled(i, i);
        gradient[i] = 1 - scaled(i, i);
    }
    const SymmetricEigen eigen(scaled);
    factors.loadings = eigen.vectors(count);
    for (Index c = 0; c < count; ++c) {
        const double excess = std::max(eigen.values()[c] - 1, 0.0);
        factors.discrepancy += std::log1p(excess) - excess;
        for (Index j = 0; j < p; ++j) {
            double& loading = factors.loadings(c, j);
            gradient[j] += excess * loading * loading;
            loading *= std::sqrt(excess * factors.noise[j]);
        }
    }
    for (Index j = 0; j < p; ++j) gradient[j] *= 1 - least_noise / factors.noise[j];
    return factors;
}

/// Rotates two factors by the angle that maximises the varimax criterion, and returns the angle.
double rotate_pair(std::span<double> first, std::span<double> second, const Vector& lengths) {
    std::complex<double> sum;
    std::complex<double> squares;
    for (std::size_t j = 0; j < first.size(); ++j) {
        const std::complex<double> unit =
            lengths[j] > 0 ? std::complex(first[j], second[j]) / lengths[j] : 0;
        sum += unit * unit;
        squares += unit * unit * unit * unit;
    }
    const double angle = std::arg(squares - sum * sum / static_cast<double>(first.size())) / 4;
    for (std::size_t j = 0; j < first.size(); ++j) {
        const std::complex<double> turned =
            std::complex(first[j], second[j]) * std::polar(1.0, -angle);
        first[j] = turned.real();
        second[j] = turned.imag();
    }
    return angle;
}

}  // namespace

Factors fit_factors(const Matrix& correlation, Index count, Index most_iterations) {
    Minimizer minimizer(Vector(correlation.rows(), std::log(0.5)), 20);
    Vector gradient(correlation.rows());
    Index iterations = 0;
    bool converged = false;
    for (; iterations <= most_iterations && !converged; ++iterations) {
        const double value =
            factors_at(correlation, count, minimizer.trial(), gradient).discrepancy;
        converged =
            std::ranges::all_of(gradient, [](double slope) { return std::abs(slope) < 1e-7; });
        minimizer.advance(value, gradient, [](Vector same) { return same; });
        converged = converged || minimizer.has_settled(1e-14);
    }
    Factors factors = factors_at(correlation, count, minimizer.point(), gradient);
    factors.iterations = iterations - 1;
    factors.converged = converged;
    return factors;
}

Matrix varimax(Matrix loadings) {
    Vector lengths(loadings.columns());
    for (Index at = 0; at < std::ssize(loadings.values()); ++at)
        lengths[at % loadings.columns()] =
            std::hypot(lengths[at % loadings.columns()], loadings.data()[at]);
    double largest = 1;
    for (int sweep = 0; sweep < 500 && largest > 1e-10; ++sweep) {
        largest = 0;
        for (Index a = 0; a < loadings.rows(); ++a) {
            for (Index b = 0; b < a; ++b)
                largest = std::max(
                    largest, std::abs(rotate_pair(loadings.row(a), loadings.row(b), lengths)));
        }
    }
    std::vector<std::pair<double, Index>> order(loadings.rows());
    for (Index c = 0; c < loadings.rows(); ++c)
        order[c] = {-std::inner_product(loadings.row(c).begin(), loadings.row(c).end(),
                                        loadings.row(c).begin(), 0.0),
                    c};
    std::ranges::sort(order);
    Matrix sorted;
    for (const auto& [variance, c] : order) sorted.append_row(loadings.row(c));
    return sorted;
}

}  // namespace shoal::embeddings
