#include "kernels/algebra/triangle.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/triangle.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Rows come in strips, stored by columns, so short that two columns fit in the registers.
constexpr int strip_vectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 6;
constexpr Index strip_length = strip_vectors * lanes<double>;

/// Reflects the strip into R. Its columns before `first` are zeros.
void absorb_strip(Index order, Index first, double* strip, double* triangle) {
    const Full<double> d;
    using Column = hn::Vec<Full<double>>[strip_vectors];
    const auto fetch = [&](Index j, Column& column) HWY_ATTR {
#pragma GCC unroll 8
        for (int i = 0; i < strip_vectors; ++i)
            column[i] = hn::Load(d, strip + j * strip_length + i * lanes<double>);
    };
    const auto product = [&](const Column& a, const Column& b) HWY_ATTR {
        auto even = hn::Mul(a[0], b[0]);
        auto odd = hn::Mul(a[1], b[1]);
#pragma GCC unroll 4
        for (int i = 2; i < strip_vectors; i += 2) {
            even = hn::MulAdd(a[i], b[i], even);
            odd = hn::MulAdd(a[i + 1], b[i + 1], odd);
        }
        return sum_of(d, hn::Add(even, odd));
    };
    for (Index j = first; j < order; ++j) {
        double* const row = triangle + triangle_row(order, j);
        Column v;
        fetch(j, v);
        const double below = product(v, v);
        if (below < 0x1p-960) continue;
        // The reflection is I - u u' / (norm |head|), with u = [head, v].
        const double norm = std::sqrt(row[j] * row[j] + below);
        const double head = row[j] + std::copysign(norm, row[j]);
        const double factor = 1 / (norm * std::abs(head));
        row[j] = -std::copysign(norm, head);
        for (Index k = j + 1; k < order; ++k) {
            Column column;
            fetch(k, column);
            const double share = factor * (head * row[k] + product(v, column));
            row[k] -= share * head;
#pragma GCC unroll 8
            for (int i = 0; i < strip_vectors; ++i)
                hn::Store(hn::NegMulAdd(hn::Set(d, share), v[i], column[i]), d,
                          strip + k * strip_length + i * lanes<double>);
        }
    }
}

}  // namespace

void add_to_triangle_kernel(const RegressionRows& rows, double* triangle) {
    const Index p = rows.features.columns();
    const Scratch<double> space((p + 2) * strip_length);
    double* const strip = space.data();
    for (Index first = 0; first < std::ssize(rows.chosen); first += strip_length) {
        const Index count = std::min(strip_length, std::ssize(rows.chosen) - first);
        if (count < strip_length) std::fill_n(strip, (p + 2) * strip_length, 0.0);
        rows.features.visit([&](const auto* x) HWY_ATTR {
            for (Index at = 0; at < count; ++at) {
                const Index i = rows.chosen[first + at];
                const double root = strip[at] =
                    rows.weights.empty() ? 1 : std::sqrt(rows.weights[i]);
#pragma GCC unroll 4
                for (Index j = 0; j < p; ++j)
                    strip[(1 + j) * strip_length + at] = root * x[i * p + j];
                strip[(1 + p) * strip_length + at] = root * rows.target[i];
            }
        });
        absorb_strip(p + 2, 0, strip, triangle);
    }
}

void merge_triangles_kernel(Index order, double* triangle, const double* other) {
    const Scratch<double> strip(order * strip_length);
    for (Index first = 0; first < order; first += strip_length) {
        std::fill(&strip[first * strip_length], &strip[order * strip_length], 0.0);
        for (Index i = first; i < std::min(order, first + strip_length); ++i) {
            for (Index j = i; j < order; ++j)
                strip[j * strip_length + i - first] = other[triangle_row(order, i) + j];
        }
        absorb_strip(order, first, strip.data(), triangle);
    }
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(add_to_triangle_kernel);
HWY_EXPORT(merge_triangles_kernel);

void add_to_triangle(const RegressionRows& rows, double* triangle) {
    HWY_DYNAMIC_DISPATCH(add_to_triangle_kernel)(rows, triangle);
}

void merge_triangles(Index order, double* triangle, const double* other) {
    HWY_DYNAMIC_DISPATCH(merge_triangles_kernel)(order, triangle, other);
}

}  // namespace shoal::kernels
#endif
