// Choosing k centres one after another would take k rounds of messages. So a round draws many
// proposals at once, by the distances at its start. Each rank lists those of its points that are
// nearer to a proposal than to any centre. The lists are short, and let the root choose many
// centres in a row. Rejection sampling corrects for the stale distances: the root keeps a proposal
// with probability (its squared distance now) / (that at the draw), so the centres are exactly as
// likely as if each had been drawn afresh.

#include "methods/kmeans/greedy.hpp"

#include <cmath>
#include <numeric>

#include "kernels/distance/neighbors.hpp"

namespace shoal::kmeans {
namespace {

/// A round adds at most one centre for every this many already chosen, so that the distances change
/// little within it and few proposals are rejected.
constexpr Index centers_for_a_new_one = 3;

/// Up to this k, a round chooses one centre. That is fast enough for so few, and a seed then gives
/// the same centres as in the first release, which always chose them one by one.
constexpr Index most_centers_one_by_one = 128;

/// A point that is nearer to a proposal than to any centre, and its squared distance to that
/// proposal. Both fields are doubles, so that a list can be sent as an array of doubles.
struct Gain {
    double pair;  // the proposal times the number of points, plus the point
    double distance;
};

class GreedyChooser {
public:
    GreedyChooser(const Team& team, const Matrix& points, const Vector& weights, Index k)
        : team_(team),
          ranks_(team.communicator()),
          points_(points),
          weights_(weights),
          k_(k),
          trials_(2 + static_cast<Index>(std::log(static_cast<double>(k)))),
          nearest_(points.rows(), HUGE_VAL),
          mine_(ranks_.share_of(points.rows())),
          part_length_(kernels::queries_at_a_time({}, points.columns())),
          searches_(ceil_div(mine_.size(), part_length_)) {}

    void serialize(Archive& archive) {
        archive("round", round_);
        archive("centers", centers_);
        archive("nearest", nearest_);
    }

    std::vector<Index> choose(Context& context, const Random& random) {
        Loop loop(context, "first centre", *this, k_);
        while (std::ssize(centers_) < k_) {
            const Random draws = random.stream(round_++);
            std::vector<Index> proposals(proposal_count());
            if (ranks_.is_root()) draw(draws, proposals);
            ranks_.broadcast_bytes(std::as_writable_bytes(std::span(proposals)));

            const std::vector<Gain> gains = find_gains(proposals);
            std::vector<std::uint8_t> is_chosen(proposals.size());
            const std::vector<Gain> all = gather_on_root(gains);
            if (ranks_.is_root()) judge(proposals, all, draws.stream("keep"), is_chosen);
            ranks_.broadcast_bytes(std::as_writable_bytes(std::span(is_chosen)));

            for (const Gain& gain : gains) {
                if (is_chosen[proposal_of(gain)] != 0) take(gain);
            }
            for (std::size_t i = 0; i < proposals.size(); ++i) {
                if (is_chosen[i] != 0) centers_.push_back(proposals[i]);
            }
            loop.step(std::ssize(centers_));
        }
        return centers_;
    }

private:
    Index proposal_of(const Gain& gain) const {
        return static_cast<Index>(gain.pair) / points_.rows();
    }
    Index point_of(const Gain& gain) const {
        return static_cast<Index>(gain.pair) % points_.rows();
    }
    void take(const Gain& gain) {
        nearest_[point_of(gain)] = std::min(nearest_[point_of(gain)], gain.distance);
    }

    Index trials() const { return centers_.empty() ? 1 : trials_; }
    Index proposal_count() const {
        if (k_ <= most_centers_one_by_one) return trials();
        const Index chosen = std::ssize(centers_);
        return trials() * std::clamp<Index>(chosen / centers_for_a_new_one, 1, k_ - chosen);
    }

    void draw(const Random& random, std::span<Index> proposals) const {
        Vector cumulative(points_.rows());
        double total = 0;
        for (Index i = 0; i < points_.rows(); ++i)
            cumulative[i] = total += weights_[i] * (centers_.empty() ? 1 : nearest_[i]);
        for (Index i = 0; i < std::ssize(proposals); ++i)
            proposals[i] = random.weighted(cumulative, i);
    }

    /// The gains of this rank's points. Each proposal's gains are in the order of the points.
    std::vector<Gain> find_gains(std::span<const Index> proposals) {
        Matrix proposed(std::ssize(proposals), points_.columns());
        for (Index i = 0; i < proposed.rows(); ++i) proposed.set_row(i, points_.row(proposals[i]));
        std::vector<std::vector<Gain>> parts(searches_.size());
        ranks_.agree_on(team_.for_each({0, std::ssize(parts)}, [&](Index part) {
            const Index first = mine_.begin + part * part_length_;
            if (!searches_[part])
                searches_[part] = kernels::search_around(
                    {}, points_.view().slice(first, std::min(part_length_, mine_.end - first)));
            searches_[part](
                proposed.view(), &nearest_[first], [&](Index at, Index proposal, double distance) {
                    if (distance < nearest_[first + at])
                        parts[part].push_back(
                            {static_cast<double>(proposal * points_.rows() + first + at),
                             distance});
                });
        }));
        std::vector<Gain> gains;
        for (const std::vector<Gain>& part : parts)
            gains.insert(gains.end(), part.begin(), part.end());
        return gains;
    }

    std::vector<Gain> gather_on_root(const std::vector<Gain>& gains) const {
        std::vector<Index> starts{0};
        for (const Index count : ranks_.gather_each(std::ssize(gains)))
            starts.push_back(starts.back() + 2 * count);
        std::vector<Gain> all(ranks_.is_root() ? starts.back() / 2 : 0);
        ranks_.gather_runs({reinterpret_cast<const double*>(gains.data()), 2 * gains.size()},
                           {reinterpret_cast<double*>(all.data()), 2 * all.size()}, starts,
                           Team::Receivers::root);
        return all;
    }

    /// Root only. Goes through the proposals in order, and chooses from each `trials()` that
    /// survive rejection the one that lowers the SSE most.
    void judge(std::span<const Index> proposals, std::span<const Gain> all, const Random& random,
               std::span<std::uint8_t> is_chosen) {
        struct Nearer {
            Index point;
            double distance;
        };
        std::vector<std::vector<Nearer>> lists(proposals.size());
        for (const Gain& gain : all)
            lists[proposal_of(gain)].push_back({point_of(gain), gain.distance});
        Vector when_drawn;
        for (const Index point : proposals) when_drawn.push_back(nearest_[point]);

        Index tried = 0;
        Index best = 0;
        double most_saved = 0;
        for (Index i = 0; i < std::ssize(proposals); ++i) {
            const double now = nearest_[proposals[i]];
            if (now < when_drawn[i] && random.uniform(i) * when_drawn[i] >= now) continue;
            double saved = 0;
            for (const auto& [point, distance] : lists[i])
                saved += weights_[point] * std::max(0.0, nearest_[point] - distance);
            if (tried == 0 || saved > most_saved) {
                best = i;
                most_saved = saved;
            }
            if (++tried < trials()) continue;
            tried = 0;
            is_chosen[best] = 1;
            for (const auto& [point, distance] : lists[best])
                nearest_[point] = std::min(nearest_[point], distance);
        }
    }

    const Team& team_;
    const Communicator& ranks_;
    const Matrix& points_;
    const Vector& weights_;
    Index k_;
    Index trials_;
    Index round_ = 0;
    // Each point's squared distance to its nearest centre. Ranks other than the root keep only
    // their own share up to date.
    Vector nearest_;
    std::vector<Index> centers_;
    Range mine_;  // of the points
    Index part_length_;
    std::vector<kernels::NeighborSearch> searches_;  // around each part of this rank's points
};

}  // namespace

std::vector<Index> greedy_centers(Context& context, const Team& team, const Matrix& points,
                                  const Vector& weights, Index k, const Random& random) {
    return GreedyChooser(team, points, weights, k).choose(context, random);
}

}  // namespace shoal::kmeans
