#include "methods/knn/neighbor_search.hpp"

#include <cmath>
#include <deque>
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

/// A query's nearest rows while a share is searched: a heap with the farthest on top, so that a new
/// neighbour costs log k. The list is in order again once this object is gone.
class NeighborHeap {
public:
    NeighborHeap(double* state, Index k) : list_(reinterpret_cast<Neighbor*>(state + 1), k) {}
    NeighborHeap(const NeighborHeap&) = delete;
    NeighborHeap& operator=(const NeighborHeap&) = delete;
    ~NeighborHeap() {
        if (is_heap_) std::sort(list_.begin(), list_.end());
    }

    const Neighbor& farthest() const { return is_heap_ ? list_.front() : list_.back(); }

    void offer(const Neighbor& neighbor) {
        if (!(neighbor < farthest())) return;
        if (!std::exchange(is_heap_, true))
            std::reverse(list_.begin(), list_.end());  // falling order is a heap
        std::pop_heap(list_.begin(), list_.end());
        list_.back() = neighbor;
        std::push_heap(list_.begin(), list_.end());
    }

private:
    std::span<Neighbor> list_;
    bool is_heap_ = false;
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
                std::deque<NeighborHeap> nearest;
                Vector limits(count);
                for (Index query = 0; query < count; ++query)
                    limits[query] =
                        nearest.emplace_back(states + query * size, k).farthest().distance;
                const auto offer = [&](Index query, Index row, double distance) {
                    if (admits && !admits(states[query * size], share.tags[row])) return;
                    nearest[query].offer({distance, static_cast<double>(share.first + row),
                                          share.target[row],
                                          share.weights.empty() ? 1 : share.weights[row]});
                    limits[query] = nearest[query].farthest().distance;
                };
                if (share.sparse != nullptr)
                    return kernels::offer_sparse_neighbors(metric, *queries.sparse,
                                                           {number * batch, number * batch + count},
                                                           *share.sparse, limits.data(), offer);
                kernels::offer_neighbors(metric, queries.features.slice(number * batch, count),
                                         share.features, limits.data(), offer);
            });
        if (failure) throw Error(*failure);
    };
    return task;
}

}  // namespace shoal::knn
