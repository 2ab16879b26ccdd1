#include "kernels/distance/triangle_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/triangle_bounds.cpp"
#include <hwy/foreach_target.h>

#include "kernels/distance/bounds-inl.hpp"
#include "kernels/simd/multiply-inl.hpp"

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
    const float* reach = drift.reach.data();
    Index count = 0;
    for (Index i = 0; i < rows; ++i) {
        const float upper = (uppers[i] + own[labels[i]]) * outward;
        const float lower =
            std::min(lowers[i] - others[labels[i]], reach[labels[i]] - upper) * inward;
        uppers[i] = upper;
        lowers[i] = lower;
        doubtful[count] = static_cast<std::int32_t>(i);
        count += upper < lower ? 0 : 1;
    }
    return count;
}

/// Lowers the rows' bounds to their distances from the fast centres, other than their own.
template <class T>
void measure_fast_centers(const CenterPanel& panel, const FastCenters& fast, const T* x,
                          std::span<const std::int32_t> which, const Assignment& known) {
    constexpr Index batch_rows = 4 * tile_rows;
    constexpr Index width = line_length<float>;
    const hn::CappedTag<float, FastCenters::count> d;
    const Index p = panel.centers.columns();
    const Index stride = padded_stride<float>(p);
    const Scratch<float> batch(batch_rows * stride, 0);
    HWY_ALIGN float scores[batch_rows * width];
    float norms[batch_rows];
    for (Index first = 0; first < std::ssize(which); first += batch_rows) {
        const Index count = std::min(batch_rows, std::ssize(which) - first);
        for (Index i = 0; i < count; ++i) {
            if (const Index ahead = first + batch_rows + i; ahead < std::ssize(which))
                prefetch(x + which[ahead] * p, std::min<Index>(p, 128));
            norms[i] = sum_of(Full<float>(),
                              to_panel_units(panel, x + which[first + i] * p, &batch[i * stride]));
        }
        multiply<float>({batch.data(), stride, 1, fast.minus_twice.data(),
                         fast.minus_twice.stride(), scores, width, p, false},
                        count, FastCenters::count);
        for (Index i = 0; i < count; ++i) {
            const Index row = which[first + i];
            const auto own = hn::Set(d, static_cast<float>(known.label[row]));
            auto least = hn::Set(d, unbounded);
            for (Index j = 0; j < FastCenters::count; j += hn::MaxLanes(d)) {
                const auto score = hn::Add(load(d, scores + i * width + j), load(d, &fast.bias[j]));
                least = hn::IfThenElse(hn::Eq(load(d, &fast.labels[j]), own), least,
                                       hn::Min(least, score));
            }
            const float square =
                hn::GetLane(hn::MinOfLanes(d, least)) + (1 - panel.margin) * norms[i];
            const float lower = norms[i] < CenterPanel::largest_row_norm ? root_below(square) : 0;
            known.lower[row] = std::min(known.lower[row], lower);
        }
    }
}

/// As `loosen_row_bounds`. A row that only the moves of the fast centres put in doubt is measured
/// against those. But if these moves are slight, a full search is better: it renews the bound for
/// many rounds.
template <class T>
Index renew_row_bounds(const CenterPanel& panel, const Drift& drift, const FastCenters& fast,
                       const T* x, Index rows, const Assignment& known, std::int32_t* doubtful) {
    const Scratch<std::int32_t> hopeful(rows);
    const std::int32_t* labels = known.label;
    float* uppers = known.upper;
    float* lowers = known.lower;
    const float* own = drift.own.data();
    const float* others = drift.others.data();
    const float other_moves = fast.other_moves;
    Index count = 0;
    for (Index i = 0; i < rows; ++i) {
        const float upper = uppers[i] = (uppers[i] + own[labels[i]]) * outward;
        const std::array bounds{(lowers[i] - others[labels[i]]) * inward,
                                (lowers[i] - other_moves) * inward};
        const int has_hope = static_cast<int>(!(upper < bounds[0])) &
                             static_cast<int>(upper < bounds[1]) &
                             static_cast<int>(bounds[1] - bounds[0] > upper / 64);
        lowers[i] = bounds[has_hope];
        hopeful[count] = static_cast<std::int32_t>(i);
        count += has_hope;
    }
    measure_fast_centers(panel, fast, x, hopeful.first(count), known);
    count = 0;
    for (Index i = 0; i < rows; ++i) {
        doubtful[count] = static_cast<std::int32_t>(i);
        count += uppers[i] < lowers[i] ? 0 : 1;
    }
    return count;
}

/// Elkan: a lower bound for each centre. Lists the rows that some other centre could be nearer to.
Index loosen_center_bounds(const Drift& drift, Index rows, const Assignment& known,
                           std::int32_t* doubtful) {
    const Index width = std::ssize(drift.own);
    const float* own = drift.own.data();
    Index count = 0;
    for (Index i = 0; i < rows; ++i) {
        known.upper[i] = (known.upper[i] + own[known.label[i]]) * outward;
        doubtful[count] = static_cast<std::int32_t>(i);
        count += loosen_lower_bounds(known.lower + i * width, own, width, known.upper[i]) ? 0 : 1;
    }
    return count;
}

HWY_INLINE Interval distance_to(const CenterPanel& panel, const float* row, float norm,
                                Index center) {
    const Interval squares = squared_distance_to(panel, row, norm, center);
    return {root_below(squares.lower), root_above(squares.upper)};
}

/// Tries to find a row's nearest centre from its distances to its rivals, the centres that its
/// bounds do not rule out. Fails on a near tie, or if there are so many rivals that a matrix
/// product with all centres is cheaper.
HWY_INLINE bool settle_by_rivals(const CenterPanel& panel, const float* row, float norm,
                                 const Assignment& known, Index i, std::int32_t* rivals) {
    if (!(norm < CenterPanel::largest_row_norm)) return false;
    float* lowers = known.lower + i * panel.width();
    std::int32_t label = known.label[i];
    Interval nearest = distance_to(panel, row, norm, label);
    const Index count = list_where<float>(panel.width(), rivals, [&](auto d, Index j) HWY_ATTR {
        return hn::Le(hn::LoadU(d, lowers + j), hn::Set(d, nearest.upper));
    });
    if (count > 2 + panel.k() / 4 || nearest.upper == unbounded) return false;
    for (const std::int32_t rival : std::span(rivals, count)) {
        if (lowers[rival] > nearest.upper) continue;
        const Interval distance = distance_to(panel, row, norm, rival);
        if (distance.lower > nearest.upper) {
            lowers[rival] = distance.lower;
        } else if (distance.upper < nearest.lower) {
            lowers[label] = nearest.lower;
            label = rival;
            nearest = distance;
        } else {
            return false;
        }
    }
    lowers[label] = unbounded;
    known.label[i] = label;
    known.upper[i] = nearest.upper;
    return true;
}

/// Keeps in `doubtful` only the rows for which `settle_by_rivals` fails, and returns their number.
template <class T>
Index settle_doubtful(const CenterPanel& panel, const T* x, const Assignment& known,
                      std::int32_t* doubtful, Index count) {
    const Index p = panel.centers.columns();
    const Scratch<float> row(round_up(p, line_length<float>));
    const Scratch<std::int32_t> rivals(panel.width());
    Index left = 0;
    for (Index at = 0; at < count; ++at) {
        const std::int32_t i = doubtful[at];
        const float norm = sum_of(Full<float>(), to_panel_units(panel, x + i * p, row.data()));
        if (at + 1 < count) prefetch(x + doubtful[at + 1] * p, std::min<Index>(p, 1024));
        if (!settle_by_rivals(panel, row.data(), norm, known, i, rivals.data()))
            doubtful[left++] = i;
    }
    return left;
}

}  // namespace

Index list_doubtful_kernel(const CenterPanel& panel, const Drift& drift, const Rows& rows,
                           const Assignment& known, std::int32_t* doubtful) {
    if (!known.bound_each_center && drift.fast) {
        return rows.visit([&](const auto* x) HWY_ATTR {
            return renew_row_bounds(panel, drift, *drift.fast, x, rows.rows(), known, doubtful);
        });
    }
    if (!known.bound_each_center) return loosen_row_bounds(drift, rows.rows(), known, doubtful);
    const Index count = loosen_center_bounds(drift, rows.rows(), known, doubtful);
    return rows.visit([&](const auto* x)
                          HWY_ATTR { return settle_doubtful(panel, x, known, doubtful, count); });
}

float drift_kernel(const CenterPanel& before, const CenterPanel& after, Index center) {
    const double squared =
        exact_squared_distance(before.centers.row(center).data(), after.centers.row(center).data(),
                               after.centers.columns());
    // Finite, because an infinite lower bound less an infinite drift would be NaN.
    return std::min(float_above(std::sqrt(squared) * after.scale), 0x1p127F);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(list_doubtful_kernel);
HWY_EXPORT(drift_kernel);

FastCenters::FastCenters(const CenterPanel& panel, std::span<const float> moves)
    : minus_twice(panel.centers.columns(), count) {
    std::vector<Index> order(panel.k());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::nth_element(order, order.begin() + count, {}, [&](Index j) { return -moves[j]; });
    other_moves = moves[order[count]];
    const Padded<float>& by_row = panel.minus_twice_by_row;
    for (Index at = 0; at < count; ++at) {
        labels.at(at) = static_cast<float>(order[at]);
        bias.at(at) = panel.bias[order[at]];
        for (Index j = 0; j < by_row.columns(); ++j)
            minus_twice(j, at) = by_row.data()[order[at] * by_row.stride() + j];
    }
}

Drift::Drift(const CenterPanel& before, const CenterPanel& after)
    : own(after.width()), reach(after.k(), std::numeric_limits<float>::max()) {
    for (Index j = 0; j < after.k(); ++j)
        own[j] = HWY_DYNAMIC_DISPATCH(drift_kernel)(before, after, j);
    const Index farthest = std::ranges::max_element(own) - own.begin();
    others.assign(after.k(), own[farthest]);
    others[farthest] = 0;
    for (Index j = 0; j < after.k(); ++j) {
        if (j != farthest) others[farthest] = std::max(others[farthest], own[j]);
    }
    if (after.k() >= 5 * FastCenters::count) fast.emplace(after, own);
}

void Drift::confine_to(const Neighborhoods& neighborhoods) {
    fast.reset();
    for (Index j = 0; j < std::ssize(others); ++j) {
        reach[j] = neighborhoods.reach(j);
        others[j] = 0;
        for (const Index member : neighborhoods.members(j)) {
            if (member != j) others[j] = std::max(others[j], own[member]);
        }
    }
}

void reassign(const CenterPanel& panel, const Drift& drift, const Rows& rows,
              const Assignment& assignment, const Neighborhoods* neighborhoods) {
    const Scratch<std::int32_t> doubtful(rows.rows());
    Index count =
        HWY_DYNAMIC_DISPATCH(list_doubtful_kernel)(panel, drift, rows, assignment, doubtful.data());
    if (neighborhoods != nullptr)
        count =
            search_neighborhoods(panel, *neighborhoods, rows, doubtful.first(count), assignment);
    find_nearest(panel, rows, doubtful.first(count), assignment);
}

}  // namespace shoal::kernels
#endif
