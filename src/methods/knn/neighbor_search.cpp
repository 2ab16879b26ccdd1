#include "methods/knn/neighbor_search.hpp"

#include <cmath>
#include <utility>

#include "kernels/algebra/sparse.hpp"
#include "kernels/distance/neighbors.hpp"

namespace shoal::knn {
namespace {

/// As `Neighbors::Field` lays it out.
struct Neighbor {
    double distance;
    double row;
    double target;
    double weight;

    bool operator<(const Neighbor& other) const {
        return std::pair(distance, row) < std::pair(other.distance, other.row);
    }
};
static_assert(sizeof(Neighbor) == Neighbors::fields * sizeof(double));

/// A query's nearest rows while a share is searched. Candidates wait until there are k of them, and
/// one selection then keeps the best, so that each costs the same whatever k is.
class NearestRows {
public:
    NearestRows(double* state, Index k)
        : list_(reinterpret_cast<Neighbor*>(state + 1), k), farthest_(list_.back()) {}

    /// No row beyond this distance can enter the list.
    double limit() const { return farthest_.distance; }

    void offer(const Neighbor& neighbor) {
        if (!(neighbor < farthest_)) return;
        waiting_.reserve(list_.size());
        waiting_.push_back(neighbor);
        if (waiting_.size() == list_.size()) select();
    }

    /// Leaves the list in order.
    void finish() {
        if (!waiting_.empty()) select();
        if (waiting_.capacity() > 0) std::sort(list_.begin(), list_.end());
    }

private:
    void select() {
        const Index k = std::ssize(list_);
        const Scratch<Neighbor> all(2 * k);
        Neighbor* const end =
            std::ranges::copy(waiting_, std::ranges::copy(list_, all.data()).out).out;
        std::nth_element(all.data(), &all[k - 1], end);
        std::copy_n(all.data(), k, list_.begin());
        farthest_ = list_.back();
        waiting_.clear();
    }

    std::span<Neighbor> list_;
    Neighbor farthest_;
    std::vector<Neighbor> waiting_;
};

}  // namespace

void Neighbors::vote(const double* state, Index k, Index classes, double* prediction) {
    const std::span out(prediction, std::max<Index>(classes, 1));
    const double* last = state + 1 + (k - 1) * fields;
    std::ranges::fill(out, std::isinf(last[row]) ? NAN : 0);
    if (std::isinf(last[row])) return;
    double total = 0;
    for (const double* entry = state + 1; entry <= last; entry += fields) {
        total += entry[weight];
        if (classes == 0) {
            out[0] += entry[weight] * entry[target];
        } else if (entry[target] >= 0 && entry[target] < static_cast<double>(classes)) {
            out[static_cast<Index>(entry[target])] += entry[weight];
        } else {
            throw input_error("the model is damaged: a row has an unknown class");
        }
    }
    for (double& value : out) value /= total;
}

QueryTask neighbor_search(const Metric& metric, Index k, const Admits& admits) {
    const Index size = Neighbors::size_for(k);
    QueryTask task{.state_size = size};
    task.begin = [size](const Block& block, double* states) {
        std::fill_n(states, block.rows() * size, HUGE_VAL);
    };
    task.visit = [=](const Team& team, const RowShare& share, const Queries& queries) {
        const Index batch = share.sparse != nullptr
                                ? 1024
                                : kernels::queries_at_a_time(metric, share.features.columns());
        const auto failure =
            team.for_each({0, ceil_div(queries.features.rows(), batch)}, [&](Index number) {
                const Index count = std::min(batch, queries.features.rows() - number * batch);
                double* states = &queries.states[number * batch * size];
                std::vector<NearestRows> nearest;
                Vector limits(count);
                for (Index query = 0; query < count; ++query)
                    limits[query] = nearest.emplace_back(states + query * size, k).limit();
                const auto offer = [&](Index query, Index row, double distance) {
                    if (admits && !admits(states[query * size], share.tags[row])) return;
                    nearest[query].offer({distance, static_cast<double>(share.first + row),
                                          share.target[row],
                                          share.weights.empty() ? 1 : share.weights[row]});
                    limits[query] = nearest[query].limit();
                };
                if (share.sparse != nullptr) {
                    kernels::offer_sparse_neighbors(metric, *queries.sparse,
                                                    {number * batch, number * batch + count},
                                                    *share.sparse, limits.data(), offer);
                } else {
                    kernels::search_around(metric, queries.features.slice(number * batch, count))(
                        share.features, limits.data(), offer);
                }
                for (NearestRows& rows : nearest) rows.finish();
            });
        if (failure) throw Error(*failure);
    };
    return task;
}

}  // namespace shoal::knn
