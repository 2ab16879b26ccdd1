// Shared by the nearest-centre searches: conversion to a `CenterPanel`'s units, and directed
// rounding, which keeps upper and lower bounds valid in float.

#if defined(SHOAL_KERNELS_BOUNDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_BOUNDS_INL
#undef SHOAL_KERNELS_BOUNDS_INL
#else
#define SHOAL_KERNELS_BOUNDS_INL
#endif

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/distance/center_panel.hpp"
#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

constexpr float unbounded = std::numeric_limits<float>::infinity();

// Multiplying an upper bound by `outward`, or a lower bound by `inward`, covers the rounding error
// of a few float operations.
constexpr float outward = 1 + 0x1p-21F;
constexpr float inward = 1 - 0x1p-21F;

/// A float no less than `value`, also where that is too small or too large for one.
HWY_INLINE float float_above(double value) {
    return value < 0x1p120 ? static_cast<float>(value) * outward + 0x1p-120F : unbounded;
}

/// A non-negative float no greater than `value`.
HWY_INLINE float float_below(double value) {
    return value < 0x1p-120 ? 0 : static_cast<float>(std::min(value, 0x1p120)) * inward;
}

/// Writes the row in the panel's units, and zeros up to a whole vector. Returns its squared length,
/// still spread over the lanes.
template <class T>
HWY_INLINE hn::Vec<Full<float>> to_panel_units(const CenterPanel& panel, const T* x, float* out) {
    const Full<float> d;
    const Index p = panel.centers.columns();
    const T* origin = nullptr;
    if constexpr (std::is_same_v<T, float>) {
        origin = panel.float_origin.data();
    } else {
        origin = panel.origin.data();
    }
    const auto scale = static_cast<T>(panel.scale);
    const auto converted = [=](auto dt, Index j) HWY_ATTR {
        return hn::Mul(hn::Sub(load(dt, x + j), load(dt, origin + j)), hn::Set(dt, scale));
    };
    auto norm = hn::Zero(d);
    Index whole = 0;
    if constexpr (std::is_same_v<T, float>) {
        for (; whole + lanes<float> <= p; whole += lanes<float>) {
            const auto value = converted(d, whole);
            hn::Store(value, d, out + whole);
            norm = hn::MulAdd(value, value, norm);
        }
        if (whole == p) return norm;
    }
    hn::Store(hn::Zero(d), d, out + (p - 1) / lanes<float> * lanes<float>);
    for_each_vector<T>(p - whole, [=](auto dt, Index j) HWY_ATTR {
        store(converted(dt, whole + j), dt, out + whole + j);
    });
    for (Index j = whole; j < p; j += lanes<float>) {
        norm = hn::MulAdd(hn::Load(d, out + j), hn::Load(d, out + j), norm);
    }
    return norm;
}

/// Bounds on a distance, or on its square.
struct Interval {
    float lower;
    float upper;
};

/// By the panel's expanded form, for a row in the panel's units whose squared length is `norm`.
HWY_INLINE Interval squared_distance_to(const CenterPanel& panel, const float* row, float norm,
                                        Index center) {
    const Padded<float>& centers = panel.minus_twice_by_row;
    const float* minus_twice = centers.data() + center * centers.stride();
    const float score = panel.bias[center] +
                        sum_over<float>(centers.columns(), [=](auto d, Index j, auto sum) HWY_ATTR {
                            return hn::MulAdd(load(d, row + j), load(d, minus_twice + j), sum);
                        });
    return {score + (1 - panel.margin) * norm,
            score + (1 + panel.margin) * norm + panel.slack[center]};
}

template <class D>
HWY_INLINE hn::Vec<D> root_times(D d, const float* squares, float factor) {
    return hn::Mul(hn::Sqrt(hn::Max(hn::LoadU(d, squares), hn::Zero(d))), hn::Set(d, factor));
}

HWY_INLINE float root_below(float square) {
    return std::sqrt(std::max(0.0F, square)) * inward;
}

HWY_INLINE float root_above(float square) {
    return std::sqrt(square) * outward;
}

/// Takes the centres' moves off a row's `width` lower bounds. Returns whether they are all still
/// above its `upper` bound.
HWY_INLINE bool loosen_lower_bounds(float* lowers, const float* moves, Index width, float upper) {
    const Full<float> d;
    auto least = hn::Set(d, unbounded);
    for (Index j = 0; j < width; j += lanes<float>) {
        const auto lower =
            hn::Mul(hn::Sub(hn::LoadU(d, lowers + j), hn::LoadU(d, moves + j)), hn::Set(d, inward));
        hn::StoreU(lower, d, lowers + j);
        least = hn::Min(least, lower);
    }
    return hn::AllTrue(d, hn::Lt(hn::Set(d, upper), least));
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
