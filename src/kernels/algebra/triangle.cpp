#include "kernels/algebra/triangle.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/triangle.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"
#include "shoal/core/matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// The reflection I - factor u u', where u is `head` in one row of R, and a column of the strip.
struct Reflection {
    double head = 0;
    double factor = 0;
};

/// Reflects the given columns of a strip into R, and applies that to these columns alone. `strip`
/// begins with the first of them. `made` gets each column's reflection, unless it is null.
template <Index Length>
void absorb_columns(Index order, Range columns, double* strip, double* triangle, Reflection* made) {
    constexpr int strip_vectors = Length / lanes<double>;
    const Full<double> d;
    using Column = hn::Vec<Full<double>>[strip_vectors];
    const auto fetch = [&](Index j, Column& column) HWY_ATTR {
#pragma GCC unroll 8
        for (int i = 0; i < strip_vectors; ++i)
            column[i] = hn::Load(d, strip + j * Length + i * lanes<double>);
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
    const Index count = columns.size();
    for (Index j = 0; j < count; ++j) {
        double* const row = triangle + triangle_row(order, columns.begin + j) + columns.begin;
        Column v;
        fetch(j, v);
        const double below = product(v, v);
        if (below < 0x1p-960) continue;
        const double norm = std::sqrt(row[j] * row[j] + below);
        const double head = row[j] + std::copysign(norm, row[j]);
        const double factor = 1 / (norm * std::abs(head));
        if (made != nullptr) made[j] = {head, factor};
        row[j] = -std::copysign(norm, head);
        for (Index k = j + 1; k < count; ++k) {
            Column column;
            fetch(k, column);
            const double share = factor * (head * row[k] + product(v, column));
            row[k] -= share * head;
#pragma GCC unroll 8
            for (int i = 0; i < strip_vectors; ++i)
                hn::Store(hn::NegMulAdd(hn::Set(d, share), v[i], column[i]), d,
                          strip + k * Length + i * lanes<double>);
        }
    }
}

/// A strip of short rows, stored by columns.
class NarrowStrip {
public:
    /// So few rows that two columns fit in the registers.
    static constexpr Index length =
        (HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 6) * lanes<double>;

    explicit NarrowStrip(Index order) : order_(order), values_(order * length) {}

    double& operator()(Index i, Index j) const { return values_[j * length + i]; }
    void clear() const { std::fill_n(values_.data(), order_ * length, 0.0); }

    /// Reflects the strip into R. Its columns before `first` are zeros.
    void absorb(Index /*rows*/, Index first, double* triangle) const {
        absorb_columns<length>(order_, {first, order_}, &values_[first * length], triangle,
                               nullptr);
    }

private:
    Index order_;
    Scratch<double> values_;
};

/// A strip of long rows, stored by rows. The reflections of a panel of columns are applied to the
/// other columns together, as two matrix products.
class WideStrip {
public:
    static constexpr Index panel = 4 * tile_rows;
    static constexpr Index least_order = 8 * panel;
    /// Each strip passes over all of R, which takes about as long as its products with a panel of
    /// rows would.
    static constexpr Index length = 4 * panel;

    explicit WideStrip(Index order)
        : order_(order), stride_(padded_stride<double>(order)), values_(length * stride_) {}

    double& operator()(Index i, Index j) const { return values_[i * stride_ + j]; }
    void clear() const { std::fill_n(values_.data(), length * stride_, 0.0); }

    void absorb(Index rows, Index first, double* triangle) const {
        const Vector sizes = largest_entries(rows, {0, order_});
        Index filled = 0;
        for (Index begin = first / panel * panel; begin < order_; begin += panel) {
            const Range columns{begin, std::min(order_, begin + panel)};
            for (Index j = columns.begin; j < columns.end; ++j)
                filled += triangle[triangle_row(order_, j) + j] == 0 ? 1 : 0;
            absorb_panel(rows, columns, triangle);
            // Each empty row of R takes up one dimension of the strip. Going on with the rounding
            // that is then left would fill R, and make it as slow to merge as that of many rows.
            if (filled >= rows && is_rounding(rows, columns.end, sizes)) return;
        }
    }

private:
    Vector largest_entries(Index rows, Range columns) const {
        Vector largest(order_);
        for (Index i = 0; i < rows; ++i) {
            for_each_vector<double>(
                columns.size(), [out = largest.data() + columns.begin,
                                 row = &(*this)(i, columns.begin)](auto d, Index j) HWY_ATTR {
                    store(hn::Max(load(d, out + j), hn::Abs(load(d, row + j))), d, out + j);
                });
        }
        return largest;
    }

    bool is_rounding(Index rows, Index first, const Vector& sizes) const {
        const Vector left = largest_entries(rows, {first, order_});
        return std::ranges::equal(
            left, sizes, [](double now, double before) { return now <= 0x1p-48 * before; });
    }

    /// The lower triangle T with which a panel's reflections, one after another, are I + U T U'.
    /// Only the parts `v` of their vectors overlap.
    static void find_mixing(const double* v, const Reflection* made, double* mixing) {
        for (Index j = 0; j < panel; ++j) {
            double* row = mixing + j * panel;
            row[j] = -made[j].factor;
            for (Index i = 0; i < j; ++i) {
                const double overlap =
                    sum_over<double>(length, [&](auto d, Index at, auto sum) HWY_ATTR {
                        return hn::MulAdd(load(d, v + i * length + at),
                                          load(d, v + j * length + at), sum);
                    });
                for (Index k = 0; k <= i; ++k) row[k] += row[j] * overlap * mixing[i * panel + k];
            }
        }
    }

    void absorb_panel(Index rows, Range columns, double* triangle) const {
        HWY_ALIGN double v[panel * length + tile_rows] = {};  // by columns
        for (Index i = 0; i < rows; ++i) {
            for (Index j = 0; j < columns.size(); ++j)
                v[j * length + i] = (*this)(i, columns.begin + j);
        }
        Reflection made[panel];
        absorb_columns<length>(order_, columns, v, triangle, made);
        if (columns.end == order_) return;

        HWY_ALIGN double mixing[panel * panel] = {};
        find_mixing(v, made, mixing);
        constexpr Index width = tile_columns<double>;
        HWY_ALIGN double products[panel * width];
        HWY_ALIGN double shares[panel * width];
        for (Index k = columns.end; k < order_; k += width) {
            const Index count = std::min(width, order_ - k);
            const auto row_of_r = [&](Index j) {
                return triangle + triangle_row(order_, columns.begin + j) + k;
            };
            const auto add_heads = [&](Index j, const double* from, double* to) HWY_ATTR {
                for_each_vector<double>(count, [=, head = made[j].head](auto d, Index at) HWY_ATTR {
                    store(hn::MulAdd(hn::Set(d, head), load(d, from + at), load(d, to + at)), d,
                          to + at);
                });
            };
            for (Index j = 0; j < panel; ++j) prefetch(row_of_r(j), count);
            multiply<double>({v, length, 1, &(*this)(0, k), stride_, products, width, rows, false},
                             panel, count);
            for (Index j = 0; j < panel; ++j) add_heads(j, row_of_r(j), products + j * width);
            multiply<double>({mixing, panel, 1, products, width, shares, width, panel, false},
                             panel, count);
            for (Index j = 0; j < panel; ++j) add_heads(j, shares + j * width, row_of_r(j));
            multiply<double>({v, 1, length, shares, width, &(*this)(0, k), stride_, panel, true},
                             rows, count);
        }
    }

    Index order_;
    Index stride_;
    Scratch<double> values_;
};

template <class Strip, class T>
void add_rows(const RegressionRows& rows, const T* x, double* triangle) {
    const Index p = rows.features.columns();
    const Strip strip(p + 2);
    for (Index first = 0; first < std::ssize(rows.chosen); first += Strip::length) {
        const Index count = std::min(Strip::length, std::ssize(rows.chosen) - first);
        if (count < Strip::length || std::is_same_v<Strip, WideStrip>) strip.clear();
        for (Index at = 0; at < count; ++at) {
            const Index i = rows.chosen[first + at];
            const double root = strip(at, 0) =
                rows.weights.empty() ? 1 : std::sqrt(rows.weights[i]);
#pragma GCC unroll 4
            for (Index j = 0; j < p; ++j) strip(at, 1 + j) = root * x[i * p + j];
            strip(at, 1 + p) = root * rows.target[i];
        }
        strip.absorb(count, 0, triangle);
    }
}

template <class Strip>
void merge_rows(Index order, double* triangle, const double* other) {
    const Strip strip(order);
    for (Index next = 0; next < order;) {
        strip.clear();
        Index first = 0;
        Index count = 0;
        for (; next < order && count < Strip::length; ++next) {
            const double* row = other + triangle_row(order, next);
            if (row[next] == 0) continue;  // no reflection has reached it
            if (count == 0) first = next;
            for (Index j = next; j < order; ++j) strip(count, j) = row[j];
            ++count;
        }
        if (count > 0) strip.absorb(count, first, triangle);
    }
}

}  // namespace

void add_to_triangle_kernel(const RegressionRows& rows, double* triangle) {
    rows.features.visit([&](const auto* x) HWY_ATTR {
        if (rows.features.columns() + 2 < WideStrip::least_order)
            return add_rows<NarrowStrip>(rows, x, triangle);
        add_rows<WideStrip>(rows, x, triangle);
    });
}

void merge_triangles_kernel(Index order, double* triangle, const double* other) {
    if (order < WideStrip::least_order) return merge_rows<NarrowStrip>(order, triangle, other);
    merge_rows<WideStrip>(order, triangle, other);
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
