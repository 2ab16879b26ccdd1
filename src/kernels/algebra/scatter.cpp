#include "kernels/algebra/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/scatter.cpp"
#include <hwy/foreach_target.h>

#include "kernels/algebra/gram-inl.hpp"
#include "kernels/algebra/whole_scatter-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Products are summed in the table's precision over this many rows, and then added in double.
constexpr Index strip_rows = 256;

/// Whether squares of this size, and their sums, keep their digits in `T`.
template <class T>
bool is_comfortable(double size) {
    return std::is_same_v<T, double> || size == 0 || (size > 0x1p-40 && size < 0x1p50);
}

/// Adds n rows, working in `T`. Returns false, with nothing added, if `T` lacks the range for them.
template <class T, class Input>
bool add_strip(const Input* x, Index n, Index p, std::span<const double> weights, double* moments) {
    const double total = weights.empty() ? static_cast<double>(n)
                                         : std::accumulate(weights.begin(), weights.end(), 0.0);
    if (total == 0) return true;
    const Index heaviest =
        weights.empty() ? 0 : std::ranges::max_element(weights) - weights.begin();
    if (!weights.empty() && !(weights[heaviest] > 0x1p-20 && weights[heaviest] < 0x1p15) &&
        std::is_same_v<T, float>) {
        return false;
    }
    const auto weight = [&](Index i) {
        return weights.empty() ? T{1} : static_cast<T>(weights[i]);
    };

    // The mean is kept in two parts, a row and an offset from it, as `T` could not hold their sum.
    const Input* anchor = x + heaviest * p;
    const Scratch<T> offset(p, 0);
    const Scratch<T> extent(p, 0);
    for (Index first = 0; first < n; first += 16) {
        for_each_vector<T>(p, [&](auto d, Index j) HWY_ATTR {
            const auto origin = load(d, anchor + j);
            auto sum = hn::Zero(d);
            auto largest = load(d, &extent[j]);
            for (Index i = first; i < std::min(n, first + 16); ++i) {
                const auto difference = hn::Sub(load(d, x + i * p + j), origin);
                sum = hn::MulAdd(hn::Set(d, weight(i)), difference, sum);
                largest = hn::Max(largest, hn::Abs(difference));
            }
            store(hn::Add(sum, load(d, &offset[j])), d, &offset[j]);
            store(largest, d, &extent[j]);
        });
    }

    const Scratch<double> step(p);
    const Scratch<T> scaled_step(p);
    double* mean = moments + 1;
    const double share = total / (moments[0] + total);
    const double between = std::sqrt(moments[0] * share);
    for (Index j = 0; j < p; ++j) {
        offset[j] /= static_cast<T>(total);
        step[j] = (double{anchor[j]} - mean[j]) + double{offset[j]};
        if (!is_comfortable<T>(extent[j]) || !is_comfortable<T>(std::abs(between * step[j]))) {
            return false;
        }
        scaled_step[j] = static_cast<T>(between * step[j]);
    }
    for (Index j = 0; j < p; ++j) mean[j] += share * step[j];
    moments[0] += total;

    const Panels<T> centred(n + 1, p);
    for (Index i = 0; i < n; ++i) {
        const T root = weights.empty() ? T{1} : std::sqrt(weight(i));
        centred.set_row(i, [=, row = x + i * p, shift = offset.data()](auto d, Index j) HWY_ATTR {
            const auto difference = hn::Sub(load(d, row + j), load(d, anchor + j));
            return hn::Mul(hn::Sub(difference, load(d, shift + j)), hn::Set(d, root));
        });
    }
    // An extra row adds the between-groups term of Chan's update, which accounts for the distance
    // from the old mean to the mean of these rows.
    centred.set_row(n, [&](auto d, Index j) HWY_ATTR { return load(d, &scaled_step[j]); });
    centred.add_gram_matrix(mean + p);
    return true;
}

}  // namespace

void add_to_scatter_kernel(const Rows& rows, std::span<const double> weights, double* moments) {
    const Index p = rows.columns();
    rows.visit([&](const auto* x) HWY_ATTR {
        for (Index first = 0; first < rows.rows(); first += strip_rows) {
            const Index n = std::min(strip_rows, rows.rows() - first);
            const auto part = weights.empty() ? weights : weights.subspan(first, n);
#if HWY_TARGET <= HWY_AVX2
            static_assert(strip_rows <= most_whole_rows);
            // Few columns take longer to check than to multiply.
            if (p >= 32 && weights.empty() && add_whole_strip(x + first * p, n, p, moments))
                continue;
#endif
            if (!add_strip<Pointee<decltype(x)>>(x + first * p, n, p, part, moments)) {
                add_strip<double>(x + first * p, n, p, part, moments);
            }
        }
    });
}

void add_gram_matrix_kernel(const Rows& rows, double* packed) {
    for (Index first = 0; first < rows.rows(); first += strip_rows) {
        const Rows strip = rows.slice(first, std::min(strip_rows, rows.rows() - first));
        const Panels<double> panels(strip.rows(), strip.columns());
        strip.visit([&](const auto* x) HWY_ATTR {
            for (Index i = 0; i < strip.rows(); ++i)
                panels.set_row(i, [row = x + i * strip.columns()](auto d, Index j)
                                      HWY_ATTR { return load(d, row + j); });
        });
        panels.add_gram_matrix(packed);
    }
}

void merge_scatter_kernel(Index p, double* moments, const double* more, Range rows) {
    if (more[0] == 0) return;
    const double share = more[0] / (moments[0] + more[0]);
    const double between = moments[0] * share;
    moments[0] += more[0];
    const Scratch<double> steps(p);
    double* step = steps.data();
    for (Index j = 0; j < p; ++j) {
        step[j] = more[1 + j] - moments[1 + j];
        moments[1 + j] += share * step[j];
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
        const Index place = 1 + p + packed_size(i) - packed_size(rows.begin);
        double* out = moments + place;
        const double* in = more + place;
        const double factor = between * step[i];
        for_each_vector<double>(i + 1, [=](auto d, Index j) HWY_ATTR {
            const auto within = hn::Add(load(d, out + j), load(d, in + j));
            store(hn::MulAdd(hn::Set(d, factor), load(d, step + j), within), d, out + j);
        });
    }
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(add_to_scatter_kernel);
HWY_EXPORT(add_gram_matrix_kernel);
HWY_EXPORT(merge_scatter_kernel);

void add_gram_matrix(const Rows& rows, double* packed) {
    HWY_DYNAMIC_DISPATCH(add_gram_matrix_kernel)(rows, packed);
}

void add_to_scatter(const Rows& rows, std::span<const double> weights, std::span<double> moments) {
    HWY_DYNAMIC_DISPATCH(add_to_scatter_kernel)(rows, weights, moments.data());
}

void merge_scatter(Index columns, std::span<double> moments, std::span<const double> more,
                   Index first_row) {
    const Index end = packed_size(first_row) + std::ssize(moments) - 1 - columns;
    const Range rows{first_row, packed_row_of(end)};
    HWY_DYNAMIC_DISPATCH(merge_scatter_kernel)(columns, moments.data(), more.data(), rows);
}

}  // namespace shoal::kernels
#endif
