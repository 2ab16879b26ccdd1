// The exponential of a logarithm of odds or of a share.

#if defined(SHOAL_KERNELS_EXP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_EXP_INL
#undef SHOAL_KERNELS_EXP_INL
#else
#define SHOAL_KERNELS_EXP_INL
#endif

#include <limits>
#include <numbers>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

/// e^x within two roundings, for x from 0 down to -700, or to -80 in float. That range needs no
/// care for overflow or underflow, which is two thirds of the work of Highway's `Exp`.
template <class D>
HWY_INLINE hn::Vec<D> exp_of_negative(D d, hn::Vec<D> x) {
    using T = hn::TFromD<D>;
    constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
    // x = n ln 2 + r. A sum with `rounder` has no bits left for a fraction, and n in its low ones.
    const auto rounder = hn::Set(d, T{1.5} * static_cast<T>(Index{1} << fraction_bits));
    const auto rounded = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<T>), rounder);
    const auto n = hn::Sub(rounded, rounder);
    // The first part of ln 2 is so short that its product with n is exact.
    auto r = hn::NegMulAdd(n, hn::Set(d, T{0.693359375}), x);
    r = hn::NegMulAdd(n, hn::Set(d, static_cast<T>(-2.1219444005469058e-4)), r);

    // Taylor's series, with its even and its odd terms apart, so that the two sums overlap.
    constexpr int degree = std::is_same_v<T, float> ? 7 : 13;
    const auto term = [d](int power) HWY_ATTR {
        double factorial = 1;
#pragma GCC unroll 13
        for (int i = 2; i <= power; ++i) factorial *= i;
        return hn::Set(d, static_cast<T>(1 / factorial));
    };
    const auto square = hn::Mul(r, r);
    auto odd_terms = term(degree);
    auto even_terms = term(degree - 1);
#pragma GCC unroll 6
    for (int power = degree - 2; power > 1; power -= 2) {
        odd_terms = hn::MulAdd(odd_terms, square, term(power));
        even_terms = hn::MulAdd(even_terms, square, term(power - 1));
    }
    const auto rest = hn::MulAdd(odd_terms, r, even_terms);
    const auto series = hn::Add(term(0), hn::MulAdd(rest, square, r));

    const hn::RebindToUnsigned<D> bits;
    const auto exponent = hn::ShiftLeft<fraction_bits>(hn::BitCast(bits, rounded));
    return hn::BitCast(d, hn::Add(hn::BitCast(bits, series), exponent));
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
