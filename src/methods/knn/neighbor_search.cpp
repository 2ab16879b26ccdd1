#include "methods/knn/neighbor_search.hpp"

#include <cmath>

#include "kernels/algebra/sparse.hpp"
#include "kernels/distance/neighbors.hpp"

namespace shoal::knn {
namespace {

using Entry = std::array<double, Neighbors::fields>;

void insert_neighbor(const Entry& entry, double* list, Index k) {
    const auto precedes = [&](Index place) {
        const double* other = list + place * Neighbors::fields;
        return std::pair(entry[Neighbors::distance], entry[Neighbors::row]) <
               std::pair(other[Neighbors::distance], other[Neighbors::row]);
    };
    Index place = k;
    while (place > 0 && precedes(place - 1)) --place;
    if (place == k) return;
    std::copy_backward(list + place * Neighbors::fields, list + (k - 1) * Neighbors::fields,
                       list + k * Neighbors::fields);
    std::ranges::copy(entry, list + place * Neighbors::fields);
}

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
        team.run_all(ceil_div(queries.features.rows(), batch), [&](Index number) {
            const Index count = std::min(batch, queries.features.rows() - number * batch);
            double* states = &queries.states[number * batch * size];
            const auto limit_of = [&](Index query) {
                return states[(query + 1) * size - Neighbors::fields + Neighbors::distance];
            };
            Vector limits(count);
            for (Index query = 0; query < count; ++query) limits[query] = limit_of(query);
            const auto offer = [&](Index query, Index row, double distance) {
                double* state = states + query * size;
                if (admits && !admits(state[0], share.tags[row])) return;
                insert_neighbor({distance, static_cast<double>(share.first + row),
                                 share.target[row], share.weights.empty() ? 1 : share.weights[row]},
                                state + 1, k);
                limits[query] = limit_of(query);
            };
            if (share.sparse != nullptr)
                return kernels::offer_sparse_neighbors(metric, *queries.sparse,
                                                       {number * batch, number * batch + count},
                                                       *share.sparse, limits.data(), offer);
            kernels::offer_neighbors(metric, queries.features.slice(number * batch, count),
                                     share.features, limits.data(), offer);
        });
    };
    return task;
}

}  // namespace shoal::knn
