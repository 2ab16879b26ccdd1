#include "kernels/distance/group_bounds.hpp"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/group_bounds.cpp"
#include <hwy/foreach_target.h>

#include "kernels/distance/bounds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

constexpr Index strip = CenterGroups::strip;
constexpr int strip_vectors = strip / lanes<float>;

/// The rows that are multiplied by a strip together. Their sums fill the registers.
constexpr int strip_rows = strip_vectors == 1 ? 10 : 6;

/// The search for some rows' nearest centres. It lists the rows that need each group, and then
/// takes a group at a time, so that the work is still a matrix product.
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
          most_rows_(std::clamp<Index>((Index{1} << 16) / stride_, 64, 512)),
          values_(most_rows_ * stride_),
          seekers_(most_rows_),
          lists_(groups.count * (most_rows_ + strip_rows)),
          lengths_(groups.count, 0),
          needed_(groups.width()) {}

    bool is_full() const { return count_ == most_rows_; }

    /// Returns false for a row that is too far away to be screened in float.
    HWY_INLINE bool add(std::int32_t row) {
        float* values = &values_[count_ * stride_];
        const float norm = sum_of(Full<float>(), to_panel_units(panel_, x_ + row * p_, values));
        const Index label = known_.label[row];
        if (!(norm < CenterPanel::largest_row_norm) || panel_.slack[label] == unbounded)
            return false;
        const Interval own = squared_distance_to(panel_, values, norm, label);
        const float upper = known_.upper[row] = root_above(own.upper);
        float* lowers = known_.lower + row * groups_.width();
        const Index needed =
            list_where<float>(groups_.width(), needed_.data(), [=](auto d, Index j) HWY_ATTR {
                return hn::Le(hn::LoadU(d, lowers + j), hn::Set(d, upper));
            });
        for (const Index group : needed_.first(needed)) {
            list_of(group)[lengths_[group]++] = count_;
            lowers[group] = unbounded;
        }
        seekers_[count_] = {lowers, row, groups_.place_of[label], norm, own};
        count_ += needed > 0 ? 1 : 0;
        return true;
    }

    /// Finishes the rows that were added.
    void run() {
        for (Index group = 0; group < groups_.count; ++group) {
            std::int32_t* list = list_of(group);
            const Index length = std::exchange(lengths_[group], 0);
            std::fill_n(list + length, strip_rows, 0);
            const Index first = group * groups_.places_in_group;
            const Index end = std::min(panel_.k(), first + groups_.places_in_group);
            for (Index place = first; place < end; place += strip) {
                for (Index at = 0; at < length; at += strip_rows)
                    compare(group, place, list + at, std::min<Index>(strip_rows, length - at));
            }
        }
        for (const Seeker& seeker : seekers_.first(std::exchange(count_, 0))) {
            known_.label[seeker.row] = groups_.center_at[seeker.place];
            known_.upper[seeker.row] = root_above(seeker.nearest.upper);
        }
    }

private:
    struct Seeker {
        float* lowers;
        std::int32_t row;
        std::int32_t place;  // of the nearest centre so far
        float norm;
        Interval nearest;  // its squared distance
    };

    std::int32_t* list_of(Index group) const { return &lists_[group * (most_rows_ + strip_rows)]; }

    /// Writes bias - 2 x·c for `strip_rows` of the listed rows and the strip that starts at
    /// `place`.
    HWY_NOINLINE void score(Index place, const std::int32_t* list, float* scores) const {
        const Full<float> d;
        const float* rows[strip_rows];
        hn::Vec<Full<float>> sums[strip_rows][strip_vectors];
#pragma GCC unroll 10
        for (int i = 0; i < strip_rows; ++i) {
            rows[i] = &values_[list[i] * stride_];
            for (auto& sum : sums[i]) sum = hn::Zero(d);
        }
        const float* centers = &groups_.minus_twice[place * p_];
        for (Index j = 0, p = p_; j < p; ++j, centers += strip) {
#pragma GCC unroll 24
            for (int at = 0; at < strip_rows * strip_vectors; ++at) {
                auto& sum = sums[at / strip_vectors][at % strip_vectors];
                sum = hn::MulAdd(hn::Set(d, rows[at / strip_vectors][j]),
                                 hn::Load(d, centers + at % strip_vectors * lanes<float>), sum);
            }
        }
#pragma GCC unroll 24
        for (int at = 0; at < strip_rows * strip_vectors; ++at) {
            const auto bias = hn::Load(d, &groups_.bias[place + at % strip_vectors * lanes<float>]);
            hn::Store(hn::Add(sums[at / strip_vectors][at % strip_vectors], bias), d,
                      scores + at * lanes<float>);
        }
    }

    /// The least of a strip's scores, without the one at `own`.
    HWY_INLINE static float least_but(const float* scores, Index own) {
        const Full<float> d;
        auto least = hn::Set(d, unbounded);
        for (Index j = 0; j < strip; j += lanes<float>) {
            const auto is_own =
                hn::Eq(hn::Iota(d, static_cast<float>(j)), hn::Set(d, static_cast<float>(own)));
            least = hn::Min(least, hn::IfThenElse(is_own, least, hn::Load(d, scores + j)));
        }
        return hn::GetLane(hn::MinOfLanes(d, least));
    }

    HWY_INLINE void compare(Index group, Index place, const std::int32_t* list, Index count) const {
        HWY_ALIGN float all[strip_rows * strip];
        score(place, list, all);
        for (Index i = 0; i < count; ++i) {
            Seeker& seeker = seekers_[list[i]];
            float* scores = all + i * strip;
            const Index own = seeker.place - place;
            const float row_term = (1 - panel_.margin) * seeker.norm;
            float least = least_but(scores, own);
            while (least + row_term <= seeker.nearest.upper) {
                Index rival = 0;
                while (rival == own || scores[rival] != least) ++rival;
                challenge(seeker, place + rival, least + row_term);
                scores[rival] = unbounded;
                least = least_but(scores, own);
            }
            seeker.lowers[group] = std::min(seeker.lowers[group], root_below(least + row_term));
        }
    }

    /// Decides between a row's nearest centre so far and the one at `place`, whose squared distance
    /// is at least `lower`. The loser goes into the bound of its group.
    HWY_NOINLINE void challenge(Seeker& seeker, Index place, float lower) const {
        const Index center = groups_.center_at[place];
        Interval other{lower, lower + 2 * panel_.margin * seeker.norm + panel_.slack[center]};
        bool wins = other.upper < seeker.nearest.lower;
        if (!wins) {
            const Index label = groups_.center_at[seeker.place];
            const auto exact = [&](Index c) HWY_ATTR {
                return exact_squared_distance(x_ + seeker.row * p_, panel_.centers.row(c).data(),
                                              p_);
            };
            wins = std::pair(exact(center), center) < std::pair(exact(label), label);
        }
        auto loser = static_cast<std::int32_t>(place);
        if (wins) {
            std::swap(loser, seeker.place);
            // It is no farther than the loser, which keeps the upper bound finite.
            other.upper = std::min(other.upper, seeker.nearest.upper);
            std::swap(other, seeker.nearest);
        }
        float& bound = seeker.lowers[loser / groups_.places_in_group];
        bound = std::min(bound, root_below(other.lower));
    }

    const CenterPanel& panel_;
    const CenterGroups& groups_;
    const T* x_;
    const Assignment& known_;
    Index p_;
    Index stride_;
    Index most_rows_;  // as many as stay in the second-level cache
    std::int32_t count_ = 0;
    Scratch<float> values_;  // the seekers' rows, in the panel's units
    Scratch<Seeker> seekers_;
    Scratch<std::int32_t> lists_;  // for each group, the seekers that need it
    Scratch<Index> lengths_;
    Scratch<std::int32_t> needed_;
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
            if (at + 2 < count) prefetch(x + doubtful[at + 2] * p, std::min<Index>(p, 160));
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
