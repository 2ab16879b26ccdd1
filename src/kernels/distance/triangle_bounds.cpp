#include "kernels/distance/triangle_bounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/triangle_bounds.cpp"
#include <hwy/foreach_target.h>

#include "kernels/distance/bounds-inl.hpp"
#include "kernels/distance/lattice_screen-inl.hpp"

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

#if HWY_TARGET != HWY_SCALAR
/// Lowers the rows' bounds to their distances from the fast centres. If a row's own centre is the
/// nearest of those, that tightens its upper bound instead.
template <class T>
void measure_fast_centers(const CenterPanel& panel, const FastCenters& fast, const T* x,
                          std::span<const std::int32_t> which, const Assignment& known) {
    screen_batches(
        panel, fast.lattice, x, which, [&](const LatticeScreen& screen, auto rows) HWY_ATTR {
            for (Index i = 0; i < std::ssize(rows); ++i) {
                const Index row = rows[i];
                const int is_own = screen.labels[i] == known.label[row] ? 1 : 0;  // unpredictable
                const std::array lowers{screen.floors[i], screen.lowers[i]};
                const std::array uppers{unbounded, screen.uppers[i]};
                const hn::CappedTag<float, 1> one;  // `std::min` would become a branch here
                store(hn::Min(load(one, known.lower + row), hn::Set(one, lowers[is_own])), one,
                      known.lower + row);
                store(hn::Min(load(one, known.upper + row), hn::Set(one, uppers[is_own])), one,
                      known.upper + row);
            }
            return true;
        });
}

/// As `loosen_row_bounds`. A row that only the moves of the fast centres put in doubt is measured
/// against those. But if these moves are slight, a full search is better: it renews the bound for
/// many rounds.
template <class T>
Index renew_row_bounds(const CenterPanel& panel, const Drift& drift, const FastCenters& fast,
                       const T* x, Index rows, const Assignment& known, std::int32_t* doubtful) {
    float* uppers = known.upper;
    float* lowers = known.lower;
    const Scratch<float> own(rows);
    for (Index i = 0; i < rows; ++i) own[i] = drift.own[known.label[i]];
    const Index hopeful = list_where<float>(rows, doubtful, [&](auto d, Index i) HWY_ATTR {
        const auto upper =
            hn::Mul(hn::Add(load(d, uppers + i), load(d, &own[i])), hn::Set(d, outward));
        const auto lower_by = [&](auto move) HWY_ATTR {
            return hn::Mul(hn::Sub(load(d, lowers + i), move), hn::Set(d, inward));
        };
        const auto for_all = lower_by(hn::Set(d, fast.farthest_move));
        const auto for_slow = lower_by(hn::Set(d, fast.other_moves));
        const auto gains =
            hn::Gt(hn::Sub(for_slow, for_all), hn::Mul(upper, hn::Set(d, 1.0F / 24)));
        // If the row's own centre is fast, measuring will take its move off again.
        const auto is_fast = hn::Gt(load(d, &own[i]), hn::Set(d, fast.other_moves));
        const auto may_hold = hn::Lt(hn::IfThenElse(is_fast, load(d, uppers + i), upper), for_slow);
        const auto has_hope = hn::AndNot(hn::Lt(upper, for_all), hn::And(may_hold, gains));
        store(upper, d, uppers + i);
        store(hn::IfThenElse(has_hope, for_slow, for_all), d, lowers + i);
        return has_hope;
    });
    measure_fast_centers(panel, fast, x, std::span(doubtful, hopeful), known);
    return list_where<float>(rows, doubtful, [=](auto d, Index i) HWY_ATTR {
        return hn::Not(hn::Lt(load(d, uppers + i), load(d, lowers + i)));
    });
}
#endif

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
template <class Meanwhile>
HWY_INLINE bool settle_by_rivals(const CenterPanel& panel, const float* row, float norm,
                                 const Assignment& known, Index i, std::int32_t* rivals,
                                 Meanwhile meanwhile) {
    if (!(norm < CenterPanel::largest_row_norm)) return false;
    float* lowers = known.lower + i * panel.width();
    std::int32_t label = known.label[i];
    meanwhile();
    Interval nearest = distance_to(panel, row, norm, label);
    meanwhile();
    const Index count = list_where<float>(panel.width(), rivals, [&](auto d, Index j) HWY_ATTR {
        return hn::Le(hn::LoadU(d, lowers + j), hn::Set(d, nearest.upper));
    });
    if (count > 2 + panel.k() / 4 || nearest.upper == unbounded) return false;
    for (const std::int32_t rival : std::span(rivals, count)) {
        if (lowers[rival] > nearest.upper) continue;
        meanwhile();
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
        // The next row is fetched in pieces: all at once, it would hold up the centres' loads.
        std::span<const T> next(x + doubtful[std::min(at + 1, count - 1)] * p, p);
        const auto fetch_a_piece = [&]() HWY_ATTR {
            const auto piece = next.first(std::min<std::size_t>(next.size(), 12 * line_length<T>));
            prefetch_to_second_level(piece.data(), std::ssize(piece));
            next = next.subspan(piece.size());
        };
        if (!settle_by_rivals(panel, row.data(), norm, known, i, rivals.data(), fetch_a_piece))
            doubtful[left++] = i;
        fetch_a_piece();
    }
    return left;
}

}  // namespace

Index list_doubtful_kernel(const CenterPanel& panel, const Drift& drift, const Rows& rows,
                           const Assignment& known, std::int32_t* doubtful) {
#if HWY_TARGET != HWY_SCALAR
    if (!known.bound_each_center && drift.fast) {
        return rows.visit([&](const auto* x) HWY_ATTR {
            return renew_row_bounds(panel, drift, *drift.fast, x, rows.rows(), known, doubtful);
        });
    }
#endif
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

FastCenters::FastCenters(const Lattice& all, std::span<const float> moves) {
    std::vector<Index> order(moves.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::nth_element(order, order.begin() + count, {}, [&](Index j) { return -moves[j]; });
    farthest_move = std::ranges::max(moves);
    other_moves = moves[order[count]];
    lattice = all.of_some(std::span(order).first(count));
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
    if (after.lattice && after.k() >= 5 * FastCenters::count)
        fast.emplace(*after.lattice, std::span(own).first(after.k()));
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
