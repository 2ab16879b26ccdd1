#include "kernels/pruning.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pruning.cpp"
#include <hwy/foreach_target.h>

#include "kernels/bounds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Hamerly: one lower bound a row. Lists the rows whose bounds now overlap.
Index loosen_row_bounds(const Drift& drift, Index rows, const Assignment& known,
                        std::int32_t* doubtful) {
    const std::int32_t* labels = known.label;
    float* uppers = known.upper;
    float* lowers = known.lower;
    const float* own = drift.own.data();
    const float* others = drift.others.data();
    Index count = 0;
    for (Index i = 0; i < rows; ++i) {
        const float upper = (uppers[i] + own[labels[i]]) * outward;
        const float lower = (lowers[i] - others[labels[i]]) * inward;
        uppers[i] = upper;
        lowers[i] = lower;
        doubtful[count] = static_cast<std::int32_t>(i);
        count += upper < lower ? 0 : 1;
    }
    return count;
}

/// Elkan: a lower bound for each centre. Lists the rows that some other centre could be nearer to.
Index loosen_center_bounds(const Drift& drift, Index rows, const Assignment& known,
                           std::int32_t* doubtful) {
    const Full<float> d;
    const Index width = std::ssize(drift.own);
    const float* own = drift.own.data();
    Index count = 0;
    for (Index i = 0; i < rows; ++i) {
        float* lowers = known.lower + i * width;
        auto least = hn::Set(d, unbounded);
        for (Index j = 0; j < width; j += lanes<float>) {
            const auto lower = hn::Mul(hn::Sub(hn::LoadU(d, lowers + j), hn::LoadU(d, own + j)),
                                       hn::Set(d, inward));
            hn::StoreU(lower, d, lowers + j);
            least = hn::Min(least, lower);
        }
        known.upper[i] = (known.upper[i] + own[known.label[i]]) * outward;
        doubtful[count] = static_cast<std::int32_t>(i);
        count += hn::AllTrue(d, hn::Lt(hn::Set(d, known.upper[i]), least)) ? 0 : 1;
    }
    return count;
}

/// Lists the centres whose lower bound is within `upper`. `rivals` has room for one more vector.
HWY_INLINE Index list_rivals(const float* lowers, Index width, float upper, std::int32_t* rivals) {
    const Full<float> d;
    const hn::RebindToSigned<Full<float>> di;
    Index count = 0;
    for (Index j = 0; j < width; j += lanes<float>) {
        const auto within = hn::RebindMask(di, hn::Le(hn::LoadU(d, lowers + j), hn::Set(d, upper)));
        const auto numbers = hn::Iota(di, static_cast<std::int32_t>(j));
        hn::StoreU(hn::Compress(numbers, within), di, rivals + count);
        count += static_cast<Index>(hn::CountTrue(di, within));
    }
    return count;
}

/// Settles doubtful rows by exact distances to their few rivals. A distance on its own costs several
/// times one within a matrix product, so rows with many rivals stay on the list.
template <class T>
Index settle_by_rivals(const CenterPanel& panel, const T* x, const Assignment& known,
                       std::int32_t* doubtful, Index count) {
    const Index p = panel.centers.columns();
    const Index width = panel.width();
    const Index most_rivals = std::min(panel.k() - 1, 2 + panel.k() / 8);
    const Scratch<std::int32_t> rivals(width + line_length<float>);
    Index left = 0;
    for (Index at = 0; at < count; ++at) {
        const Index row = doubtful[at];
        if (at + 1 < count) prefetch(x + doubtful[at + 1] * p, p);
        const auto distance_to = [&](Index center) HWY_ATTR {
            return exact_squared_distance(x + row * p, panel.centers.row(center).data(), p);
        };
        const auto in_units = [&](double squared) { return std::sqrt(squared) * panel.scale; };
        float* lowers = known.lower + row * width;
        std::int32_t label = known.label[row];
        double least = distance_to(label);
        float upper = float_above(in_units(least));
        const Index rival_count = list_rivals(lowers, width, upper, rivals.data());
        if (rival_count > most_rivals) {
            doubtful[left++] = static_cast<std::int32_t>(row);
            continue;
        }
        lowers[label] = float_below(in_units(least));
        for (const std::int32_t rival : rivals.first(rival_count)) {
            if (lowers[rival] > upper) continue;
            const double distance = distance_to(rival);
            lowers[rival] = float_below(in_units(distance));
            if (distance < least || (distance == least && rival < label)) {
                label = rival;
                least = distance;
                upper = float_above(in_units(least));
            }
        }
        lowers[label] = unbounded;
        known.label[row] = label;
        known.upper[row] = upper;
    }
    return left;
}

}  // namespace

Index list_doubtful_kernel(const CenterPanel& panel, const Drift& drift, const Rows& rows,
                           const Assignment& known, std::int32_t* doubtful) {
    if (!known.bound_each_center) return loosen_row_bounds(drift, rows.rows(), known, doubtful);
    const Index count = loosen_center_bounds(drift, rows.rows(), known, doubtful);
    return rows.visit(
        [&](const auto* x) HWY_ATTR { return settle_by_rivals(panel, x, known, doubtful, count); });
}

float drift_kernel(const CenterPanel& before, const CenterPanel& after, Index center) {
    const double squared = exact_squared_distance(
        before.centers.row(center).data(), after.centers.row(center).data(), after.centers.columns());
    // Finite, because an infinite lower bound less an infinite drift would be NaN.
    return std::min(float_above(std::sqrt(squared) * after.scale), 0x1p127F);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(list_doubtful_kernel);
HWY_EXPORT(drift_kernel);

Drift::Drift(const CenterPanel& before, const CenterPanel& after) : own(after.width()) {
    for (Index j = 0; j < after.k(); ++j) own[j] = HWY_DYNAMIC_DISPATCH(drift_kernel)(before, after, j);
    const Index farthest = std::ranges::max_element(own) - own.begin();
    others.assign(after.k(), own[farthest]);
    others[farthest] = 0;
    for (Index j = 0; j < after.k(); ++j) {
        if (j != farthest) others[farthest] = std::max(others[farthest], own[j]);
    }
}

void reassign(const CenterPanel& panel, const Drift& drift, const Rows& rows,
              const Assignment& assignment) {
    const Scratch<std::int32_t> doubtful(rows.rows());
    const Index count =
        HWY_DYNAMIC_DISPATCH(list_doubtful_kernel)(panel, drift, rows, assignment, doubtful.data());
    find_nearest(panel, rows, doubtful.first(count), assignment);
}

}  // namespace shoal::kernels
#endif
