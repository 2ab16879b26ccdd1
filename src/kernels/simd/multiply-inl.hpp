// The matrix product behind distances, scatter matrices and projections.

#if defined(SHOAL_KERNELS_MULTIPLY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_MULTIPLY_INL
#undef SHOAL_KERNELS_MULTIPLY_INL
#else
#define SHOAL_KERNELS_MULTIPLY_INL
#endif

#include <algorithm>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

/// Six rows of this many vectors fill the registers: 24 of 32, or 12 of 16.
constexpr int tile_vectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <class T>
constexpr Index tile_columns = tile_vectors* lanes<T>;

/// C = A B, or C += A B. A may lie either way round: A(i, s) is `a[i * a_row + s * a_step]`.
template <class T>
struct Product {
    const T* a;
    Index a_row;
    Index a_step;
    const T* b;
    Index b_stride;
    T* c;
    Index c_stride;
    Index depth;
    bool add_to_c;
};

/// sum + a b. A 32-bit integer factor stands for two of 16 bits, whose two products are both added.
template <class V>
HWY_INLINE V multiply_add(V a, V b, V sum) {
    if constexpr (std::is_integral_v<hn::TFromV<V>>) {
        const hn::DFromV<V> d;
        const hn::Repartition<std::int16_t, decltype(d)> halves;
        V more = hn::Zero(d);
        const V products = hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, a),
                                                         hn::BitCast(halves, b), hn::Zero(d), more);
        return hn::Add(sum, hn::RearrangeToOddPlusEven(products, more));
    } else {
        return hn::MulAdd(a, b, sum);
    }
}

template <int Vectors, int Height, class T>
HWY_NOINLINE void multiply_tile_of(const Product<T>& product) {
    const Full<T> d;
    hn::Vec<Full<T>> sums[Height][Vectors];
    T* const c = product.c;
    const Index c_stride = product.c_stride;
#pragma GCC unroll 24
    for (int i = 0; i < Height * Vectors; ++i) {
        const T* old = c + i / Vectors * c_stride + i % Vectors * lanes<T>;
        sums[i / Vectors][i % Vectors] = product.add_to_c ? hn::LoadU(d, old) : hn::Zero(d);
    }
    const T* a = product.a;
    const T* b = product.b;
    for (Index s = 0; s < product.depth; ++s, a += product.a_step, b += product.b_stride) {
        hn::Vec<Full<T>> right[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) right[v] = hn::LoadU(d, b + v * lanes<T>);
#pragma GCC unroll 8
        for (int i = 0; i < Height; ++i) {
            const auto left = hn::Set(d, a[i * product.a_row]);
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) sums[i][v] = multiply_add(left, right[v], sums[i][v]);
        }
    }
#pragma GCC unroll 24
    for (int i = 0; i < Height * Vectors; ++i) {
        hn::StoreU(sums[i / Vectors][i % Vectors], d,
                   c + i / Vectors * c_stride + i % Vectors * lanes<T>);
    }
}

/// Computes one tile of C: `Height` rows by `columns` columns, rounded up to whole vectors.
/// `columns` beyond `Vectors` vectors are left out.
template <class T, int Vectors = tile_vectors, int Height = tile_rows>
HWY_INLINE void multiply_tile(const Product<T>& product, Index columns) {
    if constexpr (Vectors > 1) {
        if (columns <= (Vectors - 1) * lanes<T>)
            return multiply_tile<T, Vectors - 1, Height>(product, columns);
    }
    multiply_tile_of<Vectors, Height>(product);
}

/// A and C need room for `rows` rounded up to `tile_rows`; B and C for `columns` up to a cache
/// line. `prepare(i, is_new)` is called before each tile, with its first row and whether those rows
/// come for the first time, so that the caller can spread its prefetches over the product.
template <class T, class... Prepare>
HWY_INLINE void multiply(const Product<T>& whole, Index rows, Index columns, Prepare... prepare) {
    // A strip of B this deep stays in the first-level cache while the rows of A go by.
    constexpr Index strip_depth = 96;
    for (Index j = 0; j < columns; j += tile_columns<T>) {
        for (Index s = 0; s < whole.depth; s += strip_depth) {
            Product<T> tile = whole;
            tile.depth = std::min(strip_depth, whole.depth - s);
            tile.add_to_c = whole.add_to_c || s > 0;
            tile.b = whole.b + s * whole.b_stride + j;
            for (Index i = 0; i < rows; i += tile_rows) {
                (prepare(i, j == 0 && s == 0), ...);
                tile.a = whole.a + i * whole.a_row + s * whole.a_step;
                tile.c = whole.c + i * whole.c_stride + j;
                multiply_tile(tile, columns - j);
            }
        }
    }
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
