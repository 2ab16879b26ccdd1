#pragma once

#include "shoal/core/matrix.hpp"

// Plain versions of the kernels, in long double, which the tuned ones are held to.

namespace shoal::test::reference {

inline double squared_distance(std::span<const double> a, std::span<const double> b) {
    long double sum = 0;
    for (std::size_t j = 0; j < a.size(); ++j)
        sum += static_cast<long double>(a[j] - b[j]) * (a[j] - b[j]);
    return static_cast<double>(sum);
}

inline std::vector<std::int32_t> nearest(const Matrix& x, const Matrix& centers) {
    std::vector<std::int32_t> labels(x.rows());
    for (Index i = 0; i < x.rows(); ++i) {
        double least = squared_distance(x.row(i), centers.row(0));
        for (std::int32_t c = 1; c < centers.rows(); ++c) {
            const double distance = squared_distance(x.row(i), centers.row(c));
            if (distance < least) labels[i] = c;
            least = std::min(least, distance);
        }
    }
    return labels;
}

/// No weights mean ones.
inline Vector mean(const Matrix& x, const Vector& weights = {}) {
    Vector means;
    for (Index j = 0; j < x.columns(); ++j) {
        long double sum = 0;
        long double total = 0;
        for (Index i = 0; i < x.rows(); ++i) {
            const long double weight = weights.empty() ? 1 : weights[i];
            sum += weight * x(i, j);
            total += weight;
        }
        means.push_back(static_cast<double>(sum / total));
    }
    return means;
}

inline Matrix scatter(const Matrix& x, const Vector& weights = {}) {
    const Vector means = mean(x, weights);
    Matrix sums(x.columns(), x.columns());
    for (Index a = 0; a < x.columns(); ++a) {
        for (Index b = 0; b <= a; ++b) {
            long double sum = 0;
            for (Index i = 0; i < x.rows(); ++i) {
                const long double weight = weights.empty() ? 1 : weights[i];
                sum += weight * (x(i, a) - means[a]) * (x(i, b) - means[b]);
            }
            sums(a, b) = sums(b, a) = static_cast<double>(sum);
        }
    }
    return sums;
}

}  // namespace shoal::test::reference
