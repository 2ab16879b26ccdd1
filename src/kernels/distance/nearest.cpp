#include "kernels/distance/nearest.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/nearest.cpp"
#include <hwy/foreach_target.h>

#include "kernels/distance/bounds-inl.hpp"
#include "kernels/distance/lattice_screen-inl.hpp"
#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Rows screened together. Their scores never leave the cache.
constexpr Index batch_rows = 8 * tile_rows;

/// A row's nearest centre, with bounds on the squared distances to it and to all the others.
struct Verdict {
    std::int32_t label;
    float upper;
    float lower;
};

/// The two best scores, the best centre and the norm of each row in a batch. At first a row has a
/// whole vector in each array, with a partial result in each lane. `fold` reduces that to one
/// number a row.
class Screen {
public:
    HWY_INLINE void set_norm(Index row, hn::Vec<Full<float>> norm) {
        hn::Store(norm, Full<float>(), norms_ + row * lanes<float>);
    }

    /// Keeps the two least of a row's scores, -2 x·c, in each lane.
    HWY_INLINE void set_scores(Index row, const CenterPanel& panel, const float* scores) {
        const Full<float> d;
        const float* bias = panel.bias.data();
        auto number = hn::Iota(d, 0.0F);  // exact in float, up to the limit on k
        Best best{hn::Add(hn::Load(d, scores), hn::LoadU(d, bias)), hn::Set(d, unbounded), number};
        for (Index j = lanes<float>, k = panel.k(); j < k; j += lanes<float>) {
            number = hn::Add(number, hn::Set(d, float{lanes<float>}));
            best.offer(hn::Add(hn::Load(d, scores + j), hn::LoadU(d, bias + j)), number);
        }
        put(best, row * lanes<float>);
    }

    /// Merges neighbouring lanes, of all rows at once, until each row has one. Reducing the rows
    /// one by one would wait on a long chain of shuffles for each.
    HWY_INLINE void fold() {
#if HWY_TARGET != HWY_SCALAR
        const Full<float> d;
        for (Index length = batch_rows * lanes<float> / 2; length >= batch_rows; length /= 2) {
            for (Index at = 0; at < length; at += lanes<float>) {
                const auto even = [&](const float* from) HWY_ATTR {
                    return hn::ConcatEven(d, hn::Load(d, from + 2 * at + lanes<float>),
                                          hn::Load(d, from + 2 * at));
                };
                const auto odd = [&](const float* from) HWY_ATTR {
                    return hn::ConcatOdd(d, hn::Load(d, from + 2 * at + lanes<float>),
                                         hn::Load(d, from + 2 * at));
                };
                Best best{even(least_), hn::Min(even(second_), odd(second_)), even(labels_)};
                best.offer(odd(least_), odd(labels_));
                hn::Store(hn::Add(even(norms_), odd(norms_)), d, norms_ + at);
                put(best, at);
            }
        }
#endif
    }

    HWY_INLINE float norm(Index row) const {
        return norms_[row] < CenterPanel::largest_row_norm ? norms_[row] : unbounded;
    }

    HWY_INLINE Verdict verdict(Index row, const CenterPanel& panel) const {
        if (norm(row) == unbounded) return {0, unbounded, 0};
        const auto label = static_cast<std::int32_t>(labels_[row]);
        return {label, least_[row] + (1 + panel.margin) * norms_[row] + panel.slack[label],
                second_[row] + (1 - panel.margin) * norms_[row]};
    }

private:
    struct Best {
        hn::Vec<Full<float>> least, second, label;

        HWY_INLINE void offer(hn::Vec<Full<float>> score, hn::Vec<Full<float>> its_label) {
            label = hn::IfThenElse(hn::Lt(score, least), its_label, label);
            second = hn::Min(second, hn::Max(least, score));
            least = hn::Min(least, score);
        }
    };

    HWY_INLINE void put(const Best& best, Index at) {
        hn::Store(best.least, Full<float>(), least_ + at);
        hn::Store(best.second, Full<float>(), second_ + at);
        hn::Store(best.label, Full<float>(), labels_ + at);
    }

    HWY_ALIGN float norms_[batch_rows * lanes<float>] = {};
    HWY_ALIGN float least_[batch_rows * lanes<float>] = {};
    HWY_ALIGN float second_[batch_rows * lanes<float>] = {};
    HWY_ALIGN float labels_[batch_rows * lanes<float>] = {};
};

/// Turns a row's scores into lower bounds on its squared distances.
HWY_INLINE void scores_to_bounds(const CenterPanel& panel, float* scores, float norm) {
    if (norm == unbounded) {
        std::fill_n(scores, panel.k(), 0.0F);
        std::fill(scores + panel.k(), scores + panel.width(), unbounded);
        return;
    }
    const Full<float> d;
    const auto row_term = hn::Set(d, (1 - panel.margin) * norm);
    for (Index j = 0; j < panel.width(); j += lanes<float>) {
        const auto biased = hn::Add(hn::Load(d, scores + j), hn::LoadU(d, panel.bias.data() + j));
        hn::Store(hn::Add(biased, row_term), d, scores + j);
    }
}

/// Finds the nearest centre by exact distances among those that the bounds cannot rule out, and
/// replaces their bounds by the tighter ones from those distances.
template <class T>
HWY_NOINLINE Verdict settle(const CenterPanel& panel, const T* x, float* bounds, float norm) {
    const Index k = panel.k();
    const Index likely = std::min_element(bounds, bounds + k) - bounds;
    const float limit = bounds[likely] + 2 * panel.margin * norm + panel.slack[likely];
    const double to_units = panel.scale * panel.scale;
    Index label = -1;
    double least = 0;
    for (Index j = 0; j < k; ++j) {
        if (bounds[j] > limit) continue;
        const double distance =
            exact_squared_distance(x, panel.centers.row(j).data(), panel.centers.columns());
        bounds[j] = float_below(distance * to_units);
        if (label < 0 || distance < least) {
            label = j;
            least = distance;
        }
    }
    bounds[label] = unbounded;
    return {static_cast<std::int32_t>(label), float_above(least * to_units),
            *std::min_element(bounds, bounds + k)};
}

HWY_INLINE void take_roots(const float* squares, Index count, float factor, float* roots) {
    const Full<float> d;
    for (Index j = 0; j < count; j += lanes<float>) {
        hn::StoreU(root_times(d, squares + j, factor), d, roots + j);
    }
}

template <class T>
void find_nearest_in(const CenterPanel& panel, const T* x, std::span<const std::int32_t> which,
                     const Assignment& out) {
    const Index p = panel.centers.columns();
    const Index width = panel.width();
    for (const Index row : which.first(std::min<std::size_t>(which.size(), batch_rows)))
        prefetch(x + row * p, std::min<Index>(p, 128));
    const Index row_stride = padded_stride<float>(p);
    const Scratch<float> batch(batch_rows * row_stride);
    const Scratch<float> scores(batch_rows * width);
    Screen screen;
    std::array<float, batch_rows> uppers{};
    std::array<float, batch_rows> lowers{};

    for (Index first = 0; first < std::ssize(which); first += batch_rows) {
        const Index count = std::min(batch_rows, std::ssize(which) - first);
        const auto row_at = [&](Index i) { return x + which[first + i] * p; };
        for (Index i = 0; i < count; ++i) {
            screen.set_norm(i, to_panel_units(panel, row_at(i), &batch[i * row_stride]));
        }
        std::fill(&batch[count * row_stride], &batch[round_up(count, tile_rows) * row_stride],
                  0.0F);
        // `which` skips rows, which defeats the hardware prefetcher, so prefetch the next batch.
        // GCC would drop the call of a function that only prefetches, unless it is inlined first.
        const auto fetch_ahead = [&](Index top, bool is_new) HWY_ATTR
            __attribute__((always_inline)) {
            if (!is_new) return;
            const Index end = std::min(batch_rows + top + tile_rows, std::ssize(which) - first);
            for (Index i = batch_rows + top; i < end; ++i)
                prefetch(row_at(i), std::min<Index>(p, 128));
        };
        multiply<float>({batch.data(), row_stride, 1, panel.minus_twice.data(),
                         panel.minus_twice.stride(), scores.data(), width, p, false},
                        count, width, fetch_ahead);

        for (Index i = 0; i < count; ++i) screen.set_scores(i, panel, &scores[i * width]);
        screen.fold();

        for (Index i = 0; i < count; ++i) {
            float* row_scores = &scores[i * width];
            Verdict verdict = screen.verdict(i, panel);
            const bool certain = verdict.upper < verdict.lower;
            if (!certain || out.bound_each_center)
                scores_to_bounds(panel, row_scores, screen.norm(i));
            if (!certain) verdict = settle(panel, row_at(i), row_scores, screen.norm(i));

            const Index row = which[first + i];
            out.label[row] = verdict.label;
            uppers[i] = verdict.upper;
            lowers[i] = verdict.lower;
            if (out.bound_each_center) {
                take_roots(row_scores, width, inward, out.lower + row * width);
                out.lower[row * width + verdict.label] = unbounded;
            }
        }
        if (out.upper == nullptr) continue;
        take_roots(uppers.data(), count, outward, uppers.data());
        take_roots(lowers.data(), count, inward, lowers.data());
        for (Index i = 0; i < count; ++i) {
            out.upper[which[first + i]] = uppers[i];
            if (!out.bound_each_center) out.lower[which[first + i]] = lowers[i];
        }
    }
}

#if HWY_TARGET != HWY_SCALAR
/// Assigns those of the rows `which` that the lattice decides. Lists the others, and counts them.
template <class T>
Index find_nearest_on(const Lattice& lattice, const CenterPanel& panel, const T* x,
                      std::span<const std::int32_t> which, const Assignment& out,
                      std::int32_t* undecided) {
    Index left = 0;
    Index allowed = LatticeScreen::rows / 2;
    const Index seen = screen_batches(panel, lattice, x, which,
                                      [&](const LatticeScreen& screen, auto rows) HWY_ATTR {
                                          for (Index i = 0; i < std::ssize(rows); ++i) {
                                              const std::int32_t row = undecided[left] = rows[i];
                                              left += screen.uppers[i] < screen.lowers[i] ? 0 : 1;
                                              out.label[row] = screen.labels[i];
                                              if (out.upper == nullptr) continue;
                                              out.upper[row] = screen.uppers[i];
                                              out.lower[row] = screen.lowers[i];
                                          }
                                          // A lattice that is too coarse or too small for these
                                          // rows soon stops costing time.
                                          return left <= (allowed += LatticeScreen::rows / 4);
                                      });
    return std::ranges::copy(which.subspan(seen), undecided + left).out - undecided;
}
#endif

/// For so few values of centres that their exact distances cost less than the screen's set-up.
template <class T>
void find_nearest_directly(const CenterPanel& panel, const T* x,
                           std::span<const std::int32_t> which, const Assignment& out) {
    const Index p = panel.centers.columns();
    for (const Index row : which) {
        std::int32_t label = 0;
        double least = HUGE_VAL;
        double second = HUGE_VAL;
        for (std::int32_t c = 0; c < panel.k(); ++c) {
            const double distance =
                exact_squared_distance(x + row * p, panel.centers.row(c).data(), p);
            label = distance < least ? c : label;
            second = std::min(second, std::max(least, distance));
            least = std::min(least, distance);
        }
        out.label[row] = label;
        if (out.upper == nullptr) continue;
        out.upper[row] = float_above(std::sqrt(least) * panel.scale);
        // After an overflow, the distance is known only to be large.
        out.lower[row] = float_below(std::sqrt(std::min(second, 0x1p1000)) * panel.scale);
    }
}

}  // namespace

void find_nearest_kernel(const CenterPanel& panel, const Rows& rows,
                         std::span<const std::int32_t> which, const Assignment& assignment) {
    rows.visit([&](const auto* x) HWY_ATTR {
        if (panel.k() * (rows.columns() + 2) <= 24 && !assignment.bound_each_center)
            return find_nearest_directly(panel, x, which, assignment);
        const Scratch<std::int32_t> undecided(std::ssize(which));
#if HWY_TARGET != HWY_SCALAR
        if (panel.lattice && !assignment.bound_each_center)
            which = undecided.first(
                find_nearest_on(*panel.lattice, panel, x, which, assignment, undecided.data()));
#endif
        if (!which.empty()) find_nearest_in(panel, x, which, assignment);
    });
}

void squared_distances_kernel(const Rows& rows, const double* centers, const std::int32_t* labels,
                              double* distances) {
    const Index p = rows.columns();
    rows.visit([&](const auto* x) HWY_ATTR {
        for (Index i = 0; i < rows.rows(); ++i) {
            const double* center = labels == nullptr ? centers : centers + labels[i] * p;
            distances[i] = exact_squared_distance(x + i * p, center, p);
        }
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(find_nearest_kernel);
HWY_EXPORT(squared_distances_kernel);

void find_nearest(const CenterPanel& panel, const Rows& rows, std::span<const std::int32_t> which,
                  const Assignment& assignment) {
    HWY_DYNAMIC_DISPATCH(find_nearest_kernel)(panel, rows, which, assignment);
}

void find_nearest(const CenterPanel& panel, const Rows& rows, std::int32_t* labels) {
    const Scratch<std::int32_t> all(rows.rows());
    std::iota(all.data(), all.data() + rows.rows(), 0);
    find_nearest(panel, rows, all.first(rows.rows()), {.label = labels});
}

void squared_distances(const Rows& rows, const double* centers, const std::int32_t* labels,
                       double* distances) {
    HWY_DYNAMIC_DISPATCH(squared_distances_kernel)(rows, centers, labels, distances);
}

}  // namespace shoal::kernels
#endif
