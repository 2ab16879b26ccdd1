#include "methods/kmeans/lloyd.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/householder.hpp"
#include "kernels/distance/tally.hpp"
#include "methods/kmeans/assigner.hpp"
#include "methods/kmeans/seeding.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/sampling.hpp"

namespace shoal::kmeans {
namespace {

using kernels::Tally;

struct LloydState {
    Matrix centers;

    // The tallies are updated only for rows that change cluster, so their last bits depend on the
    // history. A checkpoint therefore saves them, with the centres whose clusters they describe.
    Matrix tallies;
    Matrix tallied_centers;

    std::vector<Index> moved;
    bool converged = false;

    void serialize(Archive& archive) {
        archive("centers", centers);
        archive("tallies", tallies);
        archive("tallied_centers", tallied_centers);
        archive("moved", moved);
        archive("converged", converged);
    }
};

Error overflow_error() {
    return input_error(
        "the values are so large that their squared distances overflow. Rescale them");
}

/// Whether so much has been added to and removed from a tally that rounding error could show in
/// what is left, as when a huge row has come and gone. The tallies are then summed afresh.
bool is_worn(std::span<const double> tally) {
    constexpr double most_turnover = 64;
    return tally[Tally::rows] > 0 &&
           !(tally[Tally::weight_traffic] <= most_turnover * tally[Tally::weight] &&
             tally[Tally::magnitude_traffic] <= most_turnover * tally[Tally::magnitude]);
}

/// Adds tallies up. With many clusters, most tallies of a leaf are untouched, and are skipped.
PanelMerge sum_of_tallies(Index columns) {
    const Index length = Tally::length(columns);
    const auto merge = [length](Index /*first*/, Partial sums, std::span<const double> more) {
        for (Index at = 0; at < std::ssize(sums); at += length) {
            if (more[at + Tally::weight_traffic] != 0)
                kernels::add_scaled(1, &more[at], &sums[at], length);
        }
    };
    // A branch for each short tally would cost more than adding it.
    if (columns < 32) return PanelMerge::sum();
    return {merge, 0, [length](Index place) { return place / length * length; }};
}

/// Assigns the rows to the present centres and brings the tallies up to date. Returns the rows
/// moved.
Index assign_rows(const Table& table, Assigner& assigner, LloydState& state) {
    const auto tally_pass = [&](bool afresh) {
        assigner.move_to(state.centers);
        return reduce(
            table, std::ssize(state.tallies.values()),
            [&](const Block& block, Partial sums) {
                assigner.assign(block, [&](const std::int32_t* before, const std::int32_t* now) {
                    kernels::tally_moves(block.features, block.weights, afresh ? nullptr : before,
                                         now, sums.data());
                });
            },
            sum_of_tallies(table.columns()));
    };
    add_partials(state.tallies.values(), tally_pass(false));
    state.tallied_centers = state.centers;

    Index moved = 0;
    bool worn = false;
    for (Index j = 0; j < state.tallies.rows(); ++j) {
        moved += static_cast<Index>(state.tallies(j, Tally::arrivals));
        if (state.tallies(j, Tally::rows) == 0) std::ranges::fill(state.tallies.row(j), 0.0);
        worn = worn || is_worn(state.tallies.row(j));
    }
    if (worn) std::ranges::copy(tally_pass(true), state.tallies.data());
    for (Index j = 0; j < state.tallies.rows(); ++j) state.tallies(j, Tally::arrivals) = 0;
    return moved;
}

/// Calls `use` with the block's labels and squared distances.
void measure(const Assigner& assigner, const Matrix& centers, const Block& block,
             const std::function<void(const std::int32_t*, const double*)>& use) {
    assigner.assign(block, [&](const std::int32_t* /*before*/, const std::int32_t* labels) {
        const Scratch<double> distances(block.rows());
        kernels::squared_distances(block.features, centers.data(), labels, distances.data());
        use(labels, distances.data());
    });
}

/// The `count` rows that lie farthest from their centres, as homes for empty clusters. A
/// pinned row could not move there.
Matrix farthest_rows(const Table& table, Assigner& assigner, const Matrix& centers, Index count,
                     const LabelledRows* pinned) {
    assigner.move_to(centers);
    const auto keys = [&](const Block& block, double* key) {
        const Scratch<std::int32_t> pins(block.rows(), -1);
        if (pinned != nullptr) pinned->pin(block, pins.data());
        measure(assigner, centers, block,
                [&](const std::int32_t* /*labels*/, const double* distance) {
                    for (Index i = 0; i < block.rows(); ++i) {
                        const bool eligible = block.weight(i) > 0 && distance[i] > 0 && pins[i] < 0;
                        key[i] = eligible ? -distance[i] : std::numeric_limits<double>::infinity();
                    }
                });
    };
    return fetch_rows(table, least_rows(table, count, keys));
}

std::vector<Index> empty_clusters(const Matrix& tallies) {
    std::vector<Index> empty;
    for (Index j = 0; j < tallies.rows(); ++j) {
        if (tallies(j, Tally::rows) == 0) empty.push_back(j);
    }
    return empty;
}

Clustering score(const Table& table, Assigner& assigner, const LloydState& state) {
    const Index k = state.centers.rows();
    assigner.move_to(state.centers);
    const Vector sums = reduce(table, 2 * k, [&](const Block& block, Partial partial) {
        measure(assigner, state.centers, block,
                [&](const std::int32_t* label, const double* distance) {
                    for (Index i = 0; i < block.rows(); ++i) {
                        if (block.weight(i) == 0) continue;
                        partial[label[i]] += 1;
                        partial[k + label[i]] += block.weight(i) * distance[i];
                    }
                });
    });
    Clustering result{state.centers,
                      {sums.begin(), sums.begin() + k},
                      {sums.begin() + k, sums.end()},
                      state.moved,
                      state.converged};
    if (!std::isfinite(result.sse())) throw overflow_error();
    if (std::ranges::count(result.sizes, 0) > 0) require_distinct_rows(table, k);
    return result;
}

}  // namespace

double Clustering::sse() const {
    return std::accumulate(cluster_sse.begin(), cluster_sse.end(), 0.0);
}

void Clustering::serialize(Archive& archive) {
    archive("centers", centers);
    archive("sizes", sizes);
    archive("cluster_sse", cluster_sse);
    archive("moved", moved);
    archive("converged", converged);
}

Clustering lloyd(Context& context, const Table& table, const Matrix& start, const Stop& stop,
                 const LabelledRows* pinned) {
    const Index k = start.rows();
    LloydState state{start, Matrix(k, Tally::length(table.columns()))};
    Loop loop(context, "iteration", state, stop.iterations, Progress::Length::at_most);

    Assigner assigner(table, Assigner::choose(table, k, context.spare_memory), pinned);
    if (!state.tallied_centers.empty()) {  // resumed: find again where the rows were
        assigner.move_to(state.tallied_centers);
        for_each_block(table,
                       [&](const Block& block) { assigner.assign(block, [](auto, auto) {}); });
    }

    bool enough_rows = false;
    while (!state.converged && std::ssize(state.moved) < stop.iterations) {
        state.moved.push_back(assign_rows(table, assigner, state));
        const double shift = kernels::move_to_means(state.tallies, state.centers);
        if (!kernels::all_finite(state.centers.view())) throw overflow_error();
        const bool settled = state.moved.back() == 0 || (stop.shift > 0 && shift <= stop.shift);
        const std::vector<Index> empty = empty_clusters(state.tallies);
        state.converged = settled && empty.empty();
        if (!empty.empty()) {
            if (!std::exchange(enough_rows, true)) require_distinct_rows(table, k);
            const Matrix homes =
                farthest_rows(table, assigner, state.tallied_centers, std::ssize(empty), pinned);
            state.converged = settled && homes.rows() == 0;
            for (Index i = 0; i < homes.rows(); ++i) state.centers.set_row(empty[i], homes.row(i));
        }
        loop.step(std::ssize(state.moved), counted(state.moved.back(), "row") + " moved");
    }
    return score(table, assigner, state);
}

}  // namespace shoal::kmeans
