#include "methods/kmeans/sparse_lloyd.hpp"

#include <cmath>

#include "kernels/algebra/sparse.hpp"
#include "methods/kmeans/seeding.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/sampling.hpp"

namespace shoal::kmeans {
namespace {

/// A cluster's sums are these, and then the weighted sum of its rows.
enum SparseSum : std::uint8_t {
    member_rows,
    member_weight,
    member_sse,
    arrived_rows,
    first_column
};

/// A value for each of this rank's rows.
template <class T>
class RowValues {
public:
    RowValues(const Table& table, T start)
        : partition_(table.partition()), values_(partition_.my_rows().size(), start) {}
    T* of(const Block& block) { return &values_[partition_.local_offset(block.number)]; }

private:
    const Partition& partition_;
    std::vector<T> values_;
};

using FindClusters = std::function<void(const Block&, std::int32_t* labels, double* distances)>;

Matrix sums_by_cluster(const Table& table, Index k, const FindClusters& find,
                       RowValues<std::int32_t>& known) {
    const Index length = first_column + table.columns();
    return {k, length, reduce(table, k * length, [&](const Block& block, Partial partial) {
                const Scratch<std::int32_t> labels(block.rows());
                const Scratch<double> distances(block.rows(), 0);
                find(block, labels.data(), distances.data());
                for (Index i = 0; i < block.rows(); ++i) {
                    const double weight = block.weight(i);
                    if (weight == 0) continue;
                    double* sums = &partial[labels[i] * length];
                    sums[member_rows] += 1;
                    sums[member_weight] += weight;
                    sums[member_sse] += weight * distances[i];
                    sums[arrived_rows] +=
                        std::exchange(known.of(block)[i], labels[i]) != labels[i] ? 1 : 0;
                    block.sparse->for_each(
                        i, [&](Index j, double x) { sums[first_column + j] += weight * x; });
                }
            })};
}

FindClusters nearest_of(const Matrix& centers) {
    return [panel = std::make_shared<kernels::SparseCenters>(centers)](
               const Block& block, std::int32_t* labels, double* distances) {
        panel->find_nearest(*block.sparse, labels, distances);
    };
}

/// Returns the sum of the squared moves.
double move_to_sparse_means(const Matrix& sums, Matrix& centers) {
    double shift = 0;
    for (Index c = 0; c < centers.rows(); ++c) {
        for (Index j = 0; j < centers.columns() && sums(c, member_rows) > 0; ++j) {
            const double mean = sums(c, first_column + j) / sums(c, member_weight);
            const double move = mean - std::exchange(centers(c, j), mean);
            shift += move * move;
        }
    }
    return shift;
}

Matrix greedy_sparse_start(const Table& table, Index k, const Random& random) {
    const Index trials = 2 + static_cast<Index>(std::log(static_cast<double>(k)));
    RowValues<double> nearest(table, HUGE_VAL);
    const auto distances_to = [](const kernels::SparseCenters& center, const Block& block,
                                 double* out) {
        const Scratch<std::int32_t> unused(block.rows());
        center.find_nearest(*block.sparse, unused.data(), out);
    };
    Matrix centers = fetch_rows(table, random_rows(table, 1, random.stream("first")));
    Matrix latest = centers;
    while (centers.rows() < k) {
        const kernels::SparseCenters added(latest);
        const Random draw = random.stream(centers.rows());
        const Matrix drawn = fetch_rows(
            table, least_rows(table, trials, [&](const Block& block, double* keys) {
                distances_to(added, block, keys);
                for (Index i = 0; i < block.rows(); ++i) {
                    const double cost = block.weight(i) * (nearest.of(block)[i] = std::min(
                                                               nearest.of(block)[i], keys[i]));
                    keys[i] =
                        cost > 0 ? -std::log(draw.uniform(block.global_row(i))) / cost : HUGE_VAL;
                }
            }));
        if (drawn.empty())
            throw input_error(
                "the rows are too close together to start another cluster. Lower --k");
        const auto row_of = [&](Index trial) {
            return Matrix(1, drawn.columns(), {drawn.row(trial).begin(), drawn.row(trial).end()});
        };
        std::vector<kernels::SparseCenters> candidates;
        candidates.reserve(drawn.rows());
        for (Index trial = 0; trial < drawn.rows(); ++trial) candidates.emplace_back(row_of(trial));
        const Vector costs = reduce(table, drawn.rows(), [&](const Block& block, Partial sums) {
            const Scratch<double> distances(block.rows());
            for (std::size_t trial = 0; trial < candidates.size(); ++trial) {
                distances_to(candidates[trial], block, distances.data());
                for (Index i = 0; i < block.rows(); ++i)
                    sums[trial] += block.weight(i) * std::min(distances[i], nearest.of(block)[i]);
            }
        });
        latest = row_of(std::ranges::min_element(costs) - costs.begin());
        centers.append_row(latest.row(0));
    }
    return centers;
}

struct SparseState {
    Clustering so_far;
    Matrix previous;  // the centres that the rows were last assigned to

    void serialize(Archive& archive) {
        archive("so_far", so_far);
        archive("previous", previous);
    }
};

}  // namespace

Matrix draw_sparse_start(const Table& table, Index k, const WordOrDataset& init,
                         const Random& random) {
    if (!init.values.empty()) return init.values;
    require_distinct_rows(table, k);
    if (init.text == "parallel") return greedy_sparse_start(table, k, random);
    Matrix centers = fetch_rows(table, random_rows(table, k, random));
    if (init.text == "random") return centers;
    RowValues<std::int32_t> known(table, -1);
    const auto deal = [&, dealer = random.stream("partition")](
                          const Block& block, std::int32_t* labels, double* /*distances*/) {
        for (Index i = 0; i < block.rows(); ++i)
            labels[i] = static_cast<std::int32_t>(dealer.below(k, block.global_row(i)));
    };
    move_to_sparse_means(sums_by_cluster(table, k, deal, known), centers);
    return centers;
}

Clustering sparse_lloyd(Context& context, const Table& table, const Matrix& start,
                        const Stop& stop) {
    const Index k = start.rows();
    SparseState state{{start}};
    Clustering& result = state.so_far;
    Loop loop(context, "iteration", state, stop.iterations, Progress::Length::at_most);
    RowValues<std::int32_t> known(table, -1);
    if (!state.previous.empty()) sums_by_cluster(table, k, nearest_of(state.previous), known);

    while (!result.converged && std::ssize(result.moved) < stop.iterations) {
        state.previous = result.centers;
        const FindClusters find = nearest_of(result.centers);
        const Matrix sums = sums_by_cluster(table, k, find, known);
        const double shift = move_to_sparse_means(sums, result.centers);
        Index& moved = result.moved.emplace_back();
        std::vector<Index> empty;
        for (Index c = 0; c < k; ++c) {
            moved += static_cast<Index>(sums(c, arrived_rows));
            if (sums(c, member_rows) == 0) empty.push_back(c);
        }
        result.converged = empty.empty() && (moved == 0 || (stop.shift > 0 && shift <= stop.shift));
        if (!empty.empty()) {
            const Matrix homes = fetch_rows(
                table, least_rows(table, std::ssize(empty), [&](const Block& block, double* keys) {
                    const Scratch<std::int32_t> unused(block.rows());
                    find(block, unused.data(), keys);
                    for (Index i = 0; i < block.rows(); ++i)
                        keys[i] = block.weight(i) > 0 && keys[i] > 0 ? -keys[i] : HUGE_VAL;
                }));
            for (Index i = 0; i < homes.rows(); ++i) result.centers.set_row(empty[i], homes.row(i));
        }
        loop.step(std::ssize(result.moved), counted(moved, "row") + " moved");
    }
    const Matrix sums = sums_by_cluster(table, k, nearest_of(result.centers), known);
    Clustering scored = result;
    for (Index c = 0; c < k; ++c) {
        scored.sizes.push_back(static_cast<Index>(sums(c, member_rows)));
        scored.cluster_sse.push_back(sums(c, member_sse));
    }
    if (!std::isfinite(scored.sse()))
        throw input_error(
            "the values are so large that their squared distances overflow. Rescale them");
    return scored;
}

}  // namespace shoal::kmeans
