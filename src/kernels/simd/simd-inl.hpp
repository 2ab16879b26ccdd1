// Small pieces that the kernels share. Highway includes this file once for each instruction set.

#if defined(SHOAL_KERNELS_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_SIMD_INL
#undef SHOAL_KERNELS_SIMD_INL
#else
#define SHOAL_KERNELS_SIMD_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <type_traits>

#include "kernels/simd/padded.hpp"
#include "shoal/core/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Full = hn::ScalableTag<T>;

template <class T>
constexpr Index lanes = static_cast<Index>(hn::MaxLanes(Full<T>()));

/// Loads floats or doubles into the lanes of `d`, which may be wider.
template <class D, class T>
HWY_INLINE hn::Vec<D> load(D d, const T* values) {
    if constexpr (std::is_same_v<hn::TFromD<D>, T>) {
        return hn::LoadU(d, values);
    } else {
        return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>(), values));
    }
}

/// Stores the lanes of `d` as floats or doubles, which may be narrower.
template <class D, class T>
HWY_INLINE void store(hn::Vec<D> vector, D d, T* values) {
    if constexpr (std::is_same_v<hn::TFromD<D>, T>) {
        hn::StoreU(vector, d, values);
    } else {
        const hn::Rebind<T, D> narrow;
        hn::StoreU(hn::DemoteTo(narrow, vector), narrow, values);
    }
}

template <class D>
HWY_INLINE hn::TFromD<D> sum_of(D d, hn::Vec<D> vector) {
    return hn::GetLane(hn::SumOfLanes(d, vector));
}

/// Calls `body(d, i)` for vectors that cover [0, count): whole ones, then shorter ones.
template <class T, class Body>
HWY_INLINE void for_each_vector(Index count, Body body) {
    Index i = 0;
    for (; i + lanes<T> <= count; i += lanes<T>) body(Full<T>(), i);
    if constexpr (4 < lanes<T>) {
        for (; i + 4 <= count; i += 4) body(hn::CappedTag<T, 4>(), i);
    }
    for (; i < count; ++i) body(hn::CappedTag<T, 1>(), i);
}

/// The sum over [0, count) that `add(d, i, sum)` builds up, in an order set by `count` alone.
template <class T, class Add>
HWY_INLINE T sum_over(Index count, Add add) {
    const Full<T> d;
    T total = 0;
    Index i = 0;
    if (count >= lanes<T>) {
        auto a = hn::Zero(d);
        auto b = a;
        auto c = a;
        auto e = a;
        for (; i + 4 * lanes<T> <= count; i += 4 * lanes<T>) {
            a = add(d, i, a);
            b = add(d, i + lanes<T>, b);
            c = add(d, i + 2 * lanes<T>, c);
            e = add(d, i + 3 * lanes<T>, e);
        }
        for (; i + lanes<T> <= count; i += lanes<T>) a = add(d, i, a);
        total = sum_of(d, hn::Add(hn::Add(a, b), hn::Add(c, e)));
    }
    const hn::CappedTag<T, 1> one;
    auto rest = hn::Set(one, total);
    for (; i < count; ++i) rest = add(one, i, rest);
    return hn::GetLane(rest);
}

/// The distance that defines a row's nearest centre: the difference form, in double.
template <class T>
HWY_INLINE double exact_squared_distance(const T* x, const double* center, Index columns) {
    return sum_over<double>(columns, [=](auto d, Index j, auto sum) HWY_ATTR {
        const auto difference = hn::Sub(load(d, x + j), load(d, center + j));
        return hn::MulAdd(difference, difference, sum);
    });
}

/// A bit for each lane where the mask is true.
template <class D>
HWY_INLINE std::uint64_t bits_of(D d, hn::Mask<D> mask) {
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(d, mask, bytes);
    return (bytes[0] | std::uint64_t{bytes[1]} << 8) & ((std::uint64_t{1} << hn::MaxLanes(d)) - 1);
}

/// Lists the places in [0, count) at which `test(d, i)` gives a true lane, and returns how many.
/// Highway's Compress would copy a table on each call.
template <class T, class Test>
HWY_INLINE Index list_where(Index count, std::int32_t* list, Test test) {
    const Full<T> d;
    const Index whole = count / lanes<T> * lanes<T>;
    Index found = 0;
    for (Index first = 0; first < whole; first += 64) {
        std::uint64_t bits = 0;
        for (Index i = first; i < std::min(whole, first + 64); i += lanes<T>) {
            bits |= bits_of(d, test(d, i)) << (i - first);
        }
        for (; bits != 0; bits &= bits - 1)
            list[found++] = static_cast<std::int32_t>(first + std::countr_zero(bits));
    }
    const hn::CappedTag<T, 1> one;
    for (Index i = whole; i < count; ++i) {
        if (hn::AllTrue(one, test(one, i))) list[found++] = static_cast<std::int32_t>(i);
    }
    return found;
}

/// Puts the low 16 bits of two 32-bit lanes side by side in one.
template <class D>
HWY_INLINE hn::Vec<D> pair_halves(D d, hn::Vec<D> low, hn::Vec<D> high) {
    return hn::Or(hn::And(low, hn::Set(d, 0xffff)), hn::ShiftLeft<16>(high));
}

#if HWY_TARGET != HWY_SCALAR
/// Transposes each 4-by-4 block of floats in four vectors.
template <class D>
HWY_INLINE void transpose_blocks(D d, hn::Vec<D> (&four)[4]) {
    const hn::Repartition<double, D> pairs;
    const auto low = hn::BitCast(pairs, hn::InterleaveLower(d, four[0], four[1]));
    const auto high = hn::BitCast(pairs, hn::InterleaveUpper(d, four[0], four[1]));
    const auto next_low = hn::BitCast(pairs, hn::InterleaveLower(d, four[2], four[3]));
    const auto next_high = hn::BitCast(pairs, hn::InterleaveUpper(d, four[2], four[3]));
    four[0] = hn::BitCast(d, hn::InterleaveLower(pairs, low, next_low));
    four[1] = hn::BitCast(d, hn::InterleaveUpper(pairs, low, next_low));
    four[2] = hn::BitCast(d, hn::InterleaveLower(pairs, high, next_high));
    four[3] = hn::BitCast(d, hn::InterleaveUpper(pairs, high, next_high));
}
#endif

/// Stores the lanes where the mask is true, in order, and may overwrite the rest of a vector.
template <class D>
HWY_INLINE void store_where(hn::Vec<D> vector, hn::Mask<D> mask, D d, hn::TFromD<D>* out) {
    if constexpr (HWY_TARGET <= HWY_AVX3 && sizeof(hn::TFromD<D>) == 4) {
        hn::StoreU(hn::Compress(vector, mask), d, out);  // one instruction, and no table
    } else {
        HWY_ALIGN hn::TFromD<D> all[hn::MaxLanes(D())];
        hn::Store(vector, d, all);
        for (std::uint64_t bits = bits_of(d, mask); bits != 0; bits &= bits - 1)
            *out++ = all[std::countr_zero(bits)];
    }
}

template <class T>
HWY_INLINE void prefetch(const T* values, Index count) {
    for (Index j = 0; j < count; j += line_length<T>) hwy::Prefetch(values + j);
    // Rows in a caller's memory seldom begin on a cache line, and then reach into one more.
    if (count > 0) hwy::Prefetch(values + count - 1);
}

/// For values that would push those in use out of the first-level cache.
template <class T>
HWY_INLINE void prefetch_to_second_level(const T* values, Index count) {
    for (Index j = 0; j < count; j += line_length<T>) __builtin_prefetch(values + j, 0, 2);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
