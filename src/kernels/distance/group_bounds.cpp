#include "kernels/distance/group_bounds.hpp"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/group_bounds.cpp"
#include <hwy/foreach_target.h>

#include "kernels/distance/bounds-inl.hpp"
#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

constexpr int place_vectors = CenterGroups::strip / lanes<float>;

/// The rows that are multiplied by a strip together. Their sums fill the registers.
constexpr int rows_together = place_vectors == 2 ? 8 : 3;

/// The search for some rows' nearest centres. It lists the rows that need each group, and renews
/// their bounds a group at a time, so that the work is still a matrix product. Then each row meets
/// the few centres that its new bounds leave.
template <class T>
class GroupSearch {
public:
    GroupSearch(const CenterPanel& panel, const CenterGroups& groups, const T* x,
                const Assignment& known)
        : panel_(panel),
          groups_(groups),
          x_(x),
          known_(known),
          p_(panel.centers.columns()),
          stride_(padded_stride<float>(p_)),
          form_stride_(padded_stride<float>(groups.depth)),
          most_rows_(round_up(std::clamp<Index>((Index{1} << 15) / stride_, 96, 512), tile_rows)),
          values_(most_rows_ * stride_),
          short_forms_(is_short() ? most_rows_ * form_stride_ : 0),
          forms_(is_short() ? short_forms_.data() : values_.data()),
          seekers_(most_rows_),
          squares_(most_rows_ * groups.width()),
          lists_(groups.count * (most_rows_ + rows_together)),
          lengths_(groups.count, 0),
          listed_(groups.width()) {}

    bool is_full() const { return count_ == most_rows_; }

    /// Returns false for a row that is too far away to be screened in float.
    HWY_INLINE bool add(std::int32_t row) {
        float* values = &values_[count_ * stride_];
        const float norm = sum_of(Full<float>(), to_panel_units(panel_, x_ + row * p_, values));
        const std::int32_t label = known_.label[row];
        if (!(norm < CenterPanel::largest_row_norm) || panel_.slack[label] == unbounded)
            return false;
        const Interval own = squared_distance_to(panel_, values, norm, label);
        known_.upper[row] = root_above(own.upper);
        float* lowers = known_.lower + row * groups_.width();
        const auto needed = groups_up_to(lowers, known_.upper[row]);
        for (const Index group : needed) {
            list_of(group)[lengths_[group]++] = count_;
            lowers[group] = unbounded;
        }
        seekers_[count_] = {row, label, norm, (1 - groups_.margin) * norm, own};
        count_ += needed.empty() ? 0 : 1;
        return true;
    }

    /// Finishes the rows that were added.
    void run() {
        if (is_short()) shorten();
        std::fill_n(squares_.data(), count_ * groups_.width(), unbounded);
        for (Index group = 0; group < groups_.count; ++group) {
            std::int32_t* list = list_of(group);
            const Index length = std::exchange(lengths_[group], 0);
            if (length > 0) std::fill_n(list + length, rows_together, list[0]);
            for (Index place = places_of(group).begin; place < places_of(group).end;
                 place += strip) {
                for (Index at = 0; at < length; at += rows_together)
                    renew_bounds(group, place, list + at);
            }
        }
        for (std::int32_t at = 0; at < count_; ++at) settle(at);
        count_ = 0;
    }

private:
    static constexpr Index strip = CenterGroups::strip;
    using Floats = hn::Vec<Full<float>>;

    struct Seeker {
        std::int32_t row;
        std::int32_t label;  // the nearest centre so far
        float norm;
        float row_term;    // what turns a score into a lower bound on a squared distance
        Interval nearest;  // the squared distance to that centre
    };

    bool is_short() const { return groups_.axes.columns() > 0; }
    std::int32_t* list_of(Index group) const {
        return &lists_[group * (most_rows_ + rows_together)];
    }
    float* squares_of(Index seeker) const { return &squares_[seeker * groups_.width()]; }
    Range places_of(Index group) const {
        return {group * groups_.places_in_group,
                std::min(panel_.k(), (group + 1) * groups_.places_in_group)};
    }

    HWY_INLINE std::span<std::int32_t> groups_up_to(const float* bounds, float limit) const {
        return listed_.first(
            list_where<float>(groups_.width(), listed_.data(), [=](auto d, Index j) HWY_ATTR {
                return hn::Le(hn::LoadU(d, bounds + j), hn::Set(d, limit));
            }));
    }

    void shorten() const {
        const Index axes = groups_.axes.columns();
        std::fill(&values_[count_ * stride_], &values_[round_up(count_, tile_rows) * stride_],
                  0.0F);
        multiply<float>({values_.data(), stride_, 1, groups_.axes.data(), groups_.axes.stride(),
                         forms_, form_stride_, p_, false},
                        count_, axes);
        for (Index at = 0; at < count_; ++at) {
            float* form = forms_ + at * form_stride_;
            const float kept = sum_over<float>(axes, [=](auto d, Index j, auto sum) HWY_ATTR {
                return hn::MulAdd(load(d, form + j), load(d, form + j), sum);
            });
            const float norm = seekers_[at].norm;
            form[axes] = root_above(std::max(0.0F, norm - kept) + 4 * groups_.axes_error * norm);
        }
    }

    /// Bias - 2 x·c, for some listed rows and the strip at `place`. A row's own centre gets
    /// infinity.
    template <int Count>
    HWY_INLINE void score(Index place, const std::int32_t* list,
                          Floats (&scores)[Count][place_vectors]) const {
        const Full<float> d;
        const float* rows[Count];
#pragma GCC unroll 8
        for (int i = 0; i < Count; ++i) {
            rows[i] = forms_ + list[i] * form_stride_;
#pragma GCC unroll 8
            for (int v = 0; v < place_vectors; ++v) scores[i][v] = hn::Zero(d);
        }
        const float* centers = &groups_.minus_twice[place * groups_.depth];
        for (Index j = 0, depth = groups_.depth; j < depth; ++j, centers += strip) {
#pragma GCC unroll 24
            for (int at = 0; at < Count * place_vectors; ++at) {
                Floats& sum = scores[at / place_vectors][at % place_vectors];
                sum = hn::MulAdd(hn::Set(d, rows[at / place_vectors][j]),
                                 hn::Load(d, centers + at % place_vectors * lanes<float>), sum);
            }
        }
        const Full<std::int32_t> w;
#pragma GCC unroll 24
        for (int at = 0; at < Count * place_vectors; ++at) {
            const Index first = place + at % place_vectors * lanes<float>;
            const auto is_own = hn::Eq(hn::LoadU(w, &groups_.center_at[first]),
                                       hn::Set(w, seekers_[list[at / place_vectors]].label));
            Floats& sum = scores[at / place_vectors][at % place_vectors];
            sum = hn::IfThenElse(hn::RebindMask(d, is_own), hn::Set(d, unbounded),
                                 hn::Add(sum, hn::Load(d, &groups_.bias[first])));
        }
    }

    HWY_INLINE static float least_of(const Floats (&scores)[place_vectors]) {
        Floats least = scores[0];
#pragma GCC unroll 8
        for (int v = 1; v < place_vectors; ++v) least = hn::Min(least, scores[v]);
        return hn::GetLane(hn::MinOfLanes(Full<float>(), least));
    }

    HWY_INLINE void renew_bounds(Index group, Index place, const std::int32_t* list) const {
        Floats scores[rows_together][place_vectors];
        score(place, list, scores);
#pragma GCC unroll 8
        for (int i = 0; i < rows_together; ++i) {
            float& square = squares_of(list[i])[group];
            square = std::min(square, least_of(scores[i]) + seekers_[list[i]].row_term);
        }
    }

    HWY_INLINE void settle(std::int32_t at) const {
        const Seeker& seeker = seekers_[at];
        const float* squares = squares_of(at);
        const auto rivals = groups_up_to(squares, seeker.nearest.upper);
        if (!rivals.empty()) {
            // The likeliest group goes first, and its centre then rules out most of the others.
            std::swap(rivals.front(), *std::ranges::min_element(
                                          rivals, {}, [=](Index group) { return squares[group]; }));
            for (const Index group : rivals) {
                if (squares[group] <= seeker.nearest.upper) search(at, group);
            }
            known_.label[seeker.row] = seeker.label;
            known_.upper[seeker.row] = root_above(seeker.nearest.upper);
        }
        const Full<float> d;
        float* lowers = known_.lower + seeker.row * groups_.width();
        for (Index j = 0; j < groups_.width(); j += lanes<float>)
            hn::StoreU(hn::Min(hn::LoadU(d, lowers + j), root_times(d, squares + j, inward)), d,
                       lowers + j);
    }

    /// Lets each centre of a group that may be nearer challenge the row's.
    HWY_NOINLINE void search(std::int32_t at, Index group) const {
        const Full<float> d;
        const Seeker& seeker = seekers_[at];
        float& bound = squares_of(at)[group] = unbounded;
        for (Index place = places_of(group).begin; place < places_of(group).end; place += strip) {
            Floats scores[1][place_vectors];
            score(place, &at, scores);
            HWY_ALIGN float squares[strip];
            for (int v = 0; v < place_vectors; ++v)
                hn::Store(hn::Add(scores[0][v], hn::Set(d, seeker.row_term)), d,
                          squares + v * lanes<float>);
            for (;;) {
                for (int v = 0; v < place_vectors; ++v)
                    scores[0][v] = hn::Load(d, squares + v * lanes<float>);
                const float least = least_of(scores[0]);
                if (!(least <= seeker.nearest.upper)) {
                    bound = std::min(bound, least);
                    break;
                }
                std::uint64_t lowest = 0;
                for (int v = 0; v < place_vectors; ++v)
                    lowest |= bits_of(d, hn::Eq(scores[0][v], hn::Set(d, least)))
                              << v * lanes<float>;
                squares[std::countr_zero(lowest)] = unbounded;
                challenge(at, groups_.center_at[place + std::countr_zero(lowest)]);
            }
        }
    }

    /// Decides between a row's nearest centre so far and another. The loser goes into
    /// the bound of its group.
    HWY_INLINE void challenge(Index at, std::int32_t center) const {
        Seeker& seeker = seekers_[at];
        Interval other = squared_distance_to(panel_, &values_[at * stride_], seeker.norm, center);
        bool wins = other.upper < seeker.nearest.lower;
        if (!wins && other.lower <= seeker.nearest.upper) {
            const std::int32_t label = seeker.label;
            const auto exact = [&](Index c) HWY_ATTR {
                return exact_squared_distance(x_ + seeker.row * p_, panel_.centers.row(c).data(),
                                              p_);
            };
            wins = std::pair(exact(center), center) < std::pair(exact(label), label);
        }
        if (wins) {
            // It is no farther than the loser, which keeps the upper bound finite.
            other.upper = std::min(other.upper, seeker.nearest.upper);
            std::swap(other, seeker.nearest);
            std::swap(center, seeker.label);
        }
        float& bound = squares_of(at)[groups_.group_of[center]];
        bound = std::min(bound, other.lower);
    }

    const CenterPanel& panel_;
    const CenterGroups& groups_;
    const T* x_;
    const Assignment& known_;
    Index p_;
    Index stride_;
    Index form_stride_;
    Index most_rows_;  // as many as stay in the second-level cache
    std::int32_t count_ = 0;
    Scratch<float> values_;  // the seekers' rows, in the panel's units
    Scratch<float> short_forms_;
    float* forms_;  // one of those two
    Scratch<Seeker> seekers_;
    Scratch<float> squares_;       // for each seeker and group, a renewed bound, or infinity
    Scratch<std::int32_t> lists_;  // for each group, the seekers that need it
    Scratch<Index> lengths_;
    Scratch<std::int32_t> listed_;
};

void forget_bounds(const CenterGroups& groups, const Assignment& known, Index row) {
    float* lowers = known.lower + row * groups.width();
    std::fill(std::fill_n(lowers, groups.count, 0.0F), lowers + groups.width(), unbounded);
    known.upper[row] = unbounded;
}

}  // namespace

/// Lists the rows that it could not assign, and returns their number.
Index reassign_by_groups_kernel(const CenterPanel& panel, const CenterGroups& groups,
                                std::span<const float> moves, const Rows& rows,
                                const Assignment& known, std::int32_t* doubtful) {
    Index count = 0;
    for (std::int32_t i = 0; i < rows.rows(); ++i) {
        doubtful[count] = i;
        if (moves.empty()) {
            known.label[i] = 0;
            forget_bounds(groups, known, i);
        } else {
            known.upper[i] = (known.upper[i] + moves[known.label[i]]) * outward;
        }
        const bool is_safe = loosen_lower_bounds(
            known.lower + i * groups.width(), groups.drift.data(), groups.width(), known.upper[i]);
        count += is_safe ? 0 : 1;
    }
    return rows.visit([&](const auto* x) HWY_ATTR {
        GroupSearch search(panel, groups, x, known);
        const Index p = rows.columns();
        Index left = 0;
        for (Index at = 0; at < count; ++at) {
            if (at + 2 < count) {
                const Padded<float>& centers = panel.minus_twice_by_row;
                prefetch(x + doubtful[at + 2] * p, std::min<Index>(p, 160));
                prefetch(centers.data() + known.label[doubtful[at + 2]] * centers.stride(),
                         std::min<Index>(p, 160));
            }
            if (!search.add(doubtful[at])) {
                forget_bounds(groups, known, doubtful[at]);
                doubtful[left++] = doubtful[at];
            }
            if (search.is_full()) search.run();
        }
        search.run();
        return left;
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(reassign_by_groups_kernel);

void reassign_by_groups(const CenterPanel& panel, const CenterGroups& groups,
                        std::span<const float> moves, const Rows& rows,
                        const Assignment& assignment) {
    const Scratch<std::int32_t> left(rows.rows());
    const Index count = HWY_DYNAMIC_DISPATCH(reassign_by_groups_kernel)(panel, groups, moves, rows,
                                                                        assignment, left.data());
    find_nearest(panel, rows, left.first(count), {.label = assignment.label});
}

}  // namespace shoal::kernels
#endif
