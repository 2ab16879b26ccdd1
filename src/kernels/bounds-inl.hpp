// Rounding that keeps a bound a bound.

#if defined(SHOAL_KERNELS_BOUNDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_BOUNDS_INL
#undef SHOAL_KERNELS_BOUNDS_INL
#else
#define SHOAL_KERNELS_BOUNDS_INL
#endif

#include <algorithm>
#include <limits>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

constexpr float unbounded = std::numeric_limits<float>::infinity();

// Factors that outweigh the rounding of a few float operations.
constexpr float outward = 1 + 0x1p-21F;
constexpr float inward = 1 - 0x1p-21F;

/// A float no less than `value`, also where that is too small or too large for one.
HWY_INLINE float float_above(double value) {
    return value < 0x1p120 ? static_cast<float>(value) * outward + 0x1p-120F : unbounded;
}

/// A float from 0 to `value`.
HWY_INLINE float float_below(double value) {
    return value < 0x1p-120 ? 0 : static_cast<float>(std::min(value, 0x1p120)) * inward;
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
