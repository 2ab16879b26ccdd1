#include "kernels/mixture/mixture.hpp"

#include <cmath>

#include "kernels/on_each_target.hpp"

namespace shoal::test {
namespace {

kernels::Gaussians random_gaussians(Index k, Index p, bool diagonal, double spread) {
    kernels::Gaussians gaussians{normal_rows(k, p, 1000),
                                 normal_rows(k, diagonal ? p : kernels::packed_size(p), 2),
                                 diagonal,
                                 {},
                                 true};
    for (double& value : gaussians.means.values()) value *= spread;
    for (double& value : gaussians.whiteners.values())
        value /= std::sqrt(static_cast<double>(diagonal ? 1 : p));
    for (Index c = 0; c < k; ++c) gaussians.log_scales.push_back(-0.1 * static_cast<double>(c));
    return gaussians;
}

Vector plain_log_densities(const kernels::Gaussians& gaussians, std::span<const double> x) {
    Vector logs = gaussians.log_scales;
    for (Index c = 0; c < std::ssize(logs); ++c) {
        for (Index i = 0; i < std::ssize(x); ++i) {
            double whitened = 0;
            for (Index j = gaussians.diagonal ? i : 0; j <= i; ++j) {
                whitened +=
                    gaussians.whiteners(c % gaussians.whiteners.rows(),
                                        gaussians.diagonal ? i : kernels::packed_size(i) + j) *
                    (x[j] - gaussians.means(c, j));
            }
            logs[c] -= whitened * whitened / 2;
        }
    }
    return logs;
}

Vector plain_sums(const kernels::Gaussians& gaussians, const kernels::MixtureSums& kind,
                  const Matrix& x, const Vector& weights) {
    const Index p = x.columns();
    Vector sums(kind.size(gaussians.means.rows(), p));
    for (Index row = 0; row < x.rows(); ++row) {
        const Vector logs = plain_log_densities(gaussians, x.row(row));
        const double best = *std::max_element(logs.begin(), logs.end());
        double total = 0;
        for (const double value : logs) total += std::exp(value - best);
        sums[0] += weights[row] * (best + std::log(total));
        sums[1] += weights[row] * best;
        double* out = &sums[2];
        for (Index c = 0; c < std::ssize(logs); ++c) {
            const double r = weights[row] * (kind.hard ? static_cast<double>(logs[c] == best)
                                                       : std::exp(logs[c] - best) / total);
            const auto d = [&](Index j) { return x(row, j) - gaussians.means(c, j); };
            *out++ += r;
            for (Index i = 0; i < p; ++i) *out++ += r * d(i);
            const bool is_pooled = kind.moments == kernels::MixtureSums::Moments::pooled;
            double* second = is_pooled ? &sums[sums.size() - kernels::packed_size(p)] : out;
            for (Index i = 0; i < p; ++i) {
                for (Index j = gaussians.diagonal ? i : 0; j <= i; ++j)
                    *second++ += r * d(i) * d(j);
            }
            if (!is_pooled) out = second;
        }
    }
    return sums;
}

}  // namespace

using MixtureKernel = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(Kernels, MixtureKernel, OnEachTarget::cases());

TEST_P(MixtureKernel, SumsMatchTheReference) {
    using Kind = kernels::MixtureSums;
    // Overlapping components share every row, and distant ones few, which takes the other way
    // through.
    for (const auto& [p, spread] : {std::pair<Index, double>{1, 1}, {6, 0.3}, {13, 6}, {50, 0.2}}) {
        Matrix x = blobs(301, p, 5, spread);
        const Rows rows = stored(x);
        Vector weights;
        for (int i = 0; i < 301; ++i) weights.push_back(i % 3);
        for (const Kind kind : {Kind{Kind::Moments::full, false},
                                {Kind::Moments::full, true},
                                {Kind::Moments::pooled, false},
                                {Kind::Moments::diagonal, false}}) {
            auto gaussians =
                random_gaussians(5, p, kind.moments == Kind::Moments::diagonal, spread);
            if (kind.moments == Kind::Moments::pooled) gaussians.whiteners.keep_rows(1);
            Vector sums(kind.size(5, p));
            kernels::add_mixture_sums({gaussians, precision()}, kind, rows, weights, sums.data());
            EXPECT_LT(largest_difference(sums, plain_sums(gaussians, kind, x, weights)),
                      301 * tolerance())
                << p;
        }
    }
}

TEST_P(MixtureKernel, OverlappingComponentsShareTheirProductsAndAFarOneKeepsItsDigits) {
    const kernels::MixtureSums kind{kernels::MixtureSums::Moments::full};
    for (const auto& [k, p] : {std::pair<Index, Index>{17, 9}, {38, 21}}) {
        auto gaussians = random_gaussians(k, p, false, 0.1);
        Matrix x = normal_rows(601, p);
        gaussians.means(3, 0) += 1e5;
        for (Index i = 0; i < x.rows(); i += 50) x(i, 0) += 1e5;
        const Rows rows = stored(x);
        Vector weights;
        for (int i = 0; i < 601; ++i) weights.push_back(i % 3);
        const kernels::MixturePanel panel(gaussians, precision());
        EXPECT_THAT(panel.central, AllOf(testing::SizeIs(k - 1), Not(testing::Contains(3))));
        Vector sums(kind.size(k, p));
        kernels::add_mixture_sums(panel, kind, rows, weights, sums.data());
        EXPECT_LT(largest_difference(sums, plain_sums(gaussians, kind, x, weights)),
                  2000 * tolerance())
            << k;
    }
}

TEST_P(MixtureKernel, ARowAtAnyDistanceGetsFiniteScores) {
    Matrix x(3, 2, {1e3, -1e3, 3e38, 3e38, 0, 0});
    if (precision() == Precision::float64) x(1, 0) = -1e308;
    const auto gaussians = random_gaussians(3, 2, false, 1);
    std::vector<std::int32_t> labels(3);
    Array shares(type_of(precision()), {3, 3});
    Vector log_densities(3);
    kernels::score_mixture({gaussians, precision()}, stored(x), labels.data(),
                           shares.bytes().data(), log_densities.data());
    const Vector r = shares.to_vector<double>();
    for (Index i = 0; i < 3; ++i) {
        EXPECT_NEAR(r[3 * i] + r[3 * i + 1] + r[3 * i + 2], 1, tolerance());
        EXPECT_TRUE(std::isfinite(log_densities[i]));
    }
    EXPECT_NEAR(log_densities[0], plain_log_densities(gaussians, x.row(0))[labels[0]], 1e-8);
}

}  // namespace shoal::test
