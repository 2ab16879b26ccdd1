#include "kernels/distance/neighborhoods.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/neighborhoods.cpp"
#include <hwy/foreach_target.h>

#include "kernels/distance/bounds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// A row's two nearest members. A key is the bits of a squared distance, which order as integers
/// do, with the member's place in the last of them: one minimum then finds both.
struct Closest {
    std::int32_t first_key;
    std::int32_t second_key;
    float own_square;  // the squared distance to the neighbourhood's centre
};

constexpr std::int32_t place_bits = Neighborhoods::size - 1;

template <class T>
HWY_INLINE Closest closest_members(const CenterPanel& panel, const float* offsets, const T* x,
                                   const double* center) {
    constexpr int vectors = Neighborhoods::size / lanes<float>;
    const Full<float> d;
    const Full<std::int32_t> di;
    hn::Vec<Full<float>> squares[vectors];
    for (auto& square : squares) square = hn::Zero(d);
    float own_square = 0;
    for (Index j = 0; j < panel.centers.columns(); ++j, offsets += Neighborhoods::size) {
        const auto step = static_cast<float>((x[j] - center[j]) * panel.scale);
        own_square += step * step;
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v) {
            const auto difference =
                hn::Sub(hn::Set(d, step), hn::Load(d, offsets + v * lanes<float>));
            squares[v] = hn::MulAdd(difference, difference, squares[v]);
        }
    }
    const auto none = hn::Set(di, std::numeric_limits<std::int32_t>::max());
    auto least = none;
    auto second = none;
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
        const auto key = hn::Or(hn::AndNot(hn::Set(di, place_bits), hn::BitCast(di, squares[v])),
                                hn::Iota(di, v * static_cast<int>(lanes<float>)));
        second = hn::Min(second, hn::Max(least, key));
        least = hn::Min(least, key);
    }
    const auto first = hn::MinOfLanes(di, least);
    const auto others = hn::IfThenElse(hn::Eq(least, first), second, least);
    return {hn::GetLane(first), hn::GetLane(hn::MinOfLanes(di, others)), own_square};
}

}  // namespace

Index search_neighborhoods_kernel(const CenterPanel& panel, const Neighborhoods& neighborhoods,
                                  const Rows& rows, std::span<std::int32_t> which,
                                  const Assignment& known) {
    // Two loops, each short enough for the processor to work on several rows at once.
    const Scratch<Closest> found(std::ssize(which));
    rows.visit([&](const auto* x) HWY_ATTR {
        for (Index at = 0; at < std::ssize(which); ++at) {
            const Index label = known.label[which[at]];
            found[at] =
                closest_members(panel, neighborhoods.offsets(label), x + which[at] * rows.columns(),
                                panel.centers.row(label).data());
        }
    });
    Index left = 0;
    for (Index at = 0; at < std::ssize(which); ++at) {
        const std::int32_t i = which[at];
        const Index label = known.label[i];
        const float own = std::sqrt(found[at].own_square);
        const float reach = neighborhoods.reach(label);
        // No distance here is over own + reach. This covers the bits that a key gives up, the
        // roundings of a few dozen columns, and underflow.
        const float error = 0x1p-17F * (own + reach) + 0x1p-60F;
        const float upper = std::sqrt(std::bit_cast<float>(found[at].first_key)) + error;
        const float lower =
            std::min(std::sqrt(std::bit_cast<float>(found[at].second_key)), reach - own) - error;
        if (upper < lower) {  // never after an overflow, which leaves infinity or NaN
            known.label[i] = neighborhoods.members(label)[found[at].first_key & place_bits];
            known.upper[i] = upper;
            known.lower[i] = lower;
        } else {
            which[left++] = i;
        }
    }
    return left;
}

/// The squared distances from one point to `count` others, which are stored by columns.
void distances_by_columns_kernel(std::span<const double> point, const double* others, Index count,
                                 double* squares) {
    for_each_vector<double>(count, [=](auto d, Index i) HWY_ATTR {
        auto sum = hn::Zero(d);
        for (Index j = 0; j < std::ssize(point); ++j) {
            const auto difference = hn::Sub(load(d, others + j * count + i), hn::Set(d, point[j]));
            sum = hn::MulAdd(difference, difference, sum);
        }
        store(sum, d, squares + i);
    });
}

float reach_kernel(const CenterPanel& panel, double square) {
    // Members that are beyond the range of a float have offsets of no use.
    const double distance = std::sqrt(square) * panel.scale;
    return distance < 0x1p60 ? float_below(distance) : 0;
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(search_neighborhoods_kernel);
HWY_EXPORT(distances_by_columns_kernel);
HWY_EXPORT(reach_kernel);

Neighborhoods::Neighborhoods(Index k, Index columns)
    : columns_(columns), members_(k * (size + 1)), offsets_(k * columns * size), reach_(k) {
    for (Index center = 0; center < k; ++center)
        std::iota(&members_[center * (size + 1)], &members_[center * (size + 1)] + size + 1, 0);
}

void Neighborhoods::update(const CenterPanel& panel, Range centers) {
    const Index k = panel.k();
    const Scratch<double> by_columns(k * columns_);
    for (Index i = 0; i < k; ++i) {
        for (Index j = 0; j < columns_; ++j) by_columns[j * k + i] = panel.centers(i, j);
    }
    const Scratch<double> squares(k);
    const Scratch<std::int32_t> near(k + 1);
    for (Index center = centers.begin; center < centers.end; ++center) {
        HWY_DYNAMIC_DISPATCH(distances_by_columns_kernel)
        (panel.centers.row(center), by_columns.data(), k, squares.data());

        // The last round's members are enough of them, so only centres as near as those compete.
        const std::span own(&members_[center * (size + 1)], size + 1);
        double limit = 0;
        for (const Index member : own) limit = std::max(limit, squares[member]);
        Index count = 0;
        for (std::int32_t i = 0; i < k; ++i) {
            near[count] = i;
            count += squares[i] <= limit ? 1 : 0;
        }
        std::nth_element(near.data(), near.data() + size, near.data() + count,
                         [&](Index a, Index b) { return squares[a] < squares[b]; });
        std::copy_n(near.data(), size + 1, own.begin());

        reach_[center] = HWY_DYNAMIC_DISPATCH(reach_kernel)(panel, squares[own.back()]);
        float* offset = &offsets_[center * columns_ * size];
        for (Index j = 0; j < columns_; ++j) {
            for (const Index member : own.first(size))
                *offset++ = static_cast<float>(
                    (panel.centers(member, j) - panel.centers(center, j)) * panel.scale);
        }
    }
}

Index search_neighborhoods(const CenterPanel& panel, const Neighborhoods& neighborhoods,
                           const Rows& rows, std::span<std::int32_t> which,
                           const Assignment& assignment) {
    return HWY_DYNAMIC_DISPATCH(search_neighborhoods_kernel)(panel, neighborhoods, rows, which,
                                                             assignment);
}

}  // namespace shoal::kernels
#endif
