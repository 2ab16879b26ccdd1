#include "methods/hclust/division.hpp"

#include <fmt/format.h>

#include <numeric>

#include "kernels/distance/nearest.hpp"
#include "methods/hclust/dendrogram.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/kmeans.hpp"
#include "statistics/moments.hpp"
#include "table/rows/sampling.hpp"
#include "table/views.hpp"

namespace shoal::hclust {
namespace {

constexpr Index most_divisions = 10'000;

struct Division {
    HierarchicalClustering::Model model;
    Vector heights;  // of each split: the SSE before it
    Vector sse;      // of each cluster
    std::vector<Index> sizes;

    void serialize(Archive& archive) {
        archive("anchors", model.anchors);
        archive("split_clusters", model.split_clusters);
        archive("heights", heights);
        archive("sse", sse);
        archive("sizes", sizes);
    }
};

}  // namespace

void follow_splits(const HierarchicalClustering::Model& model, const Rows& rows,
                   std::int32_t* clusters) {
    std::fill_n(clusters, rows.rows(), 0);
    for (Index split = 0; split < std::ssize(model.split_clusters); ++split) {
        for (Index i = 0; i < rows.rows(); ++i) {
            if (clusters[i] != model.split_clusters[split]) continue;
            std::array<double, 2> distances{};
            for (const Index side : {0, 1})
                kernels::squared_distances(rows.slice(i, 1),
                                           model.anchors.row(2 * split + side).data(), nullptr,
                                           &distances[side]);
            if (distances[1] < distances[0]) clusters[i] = static_cast<std::int32_t>(split + 1);
        }
    }
}

HierarchicalClustering::Model divide(Context& context, const Table& table,
                                     const HierarchicalClustering::Options& options) {
    const Index most = options.height ? most_divisions : options.k.value_or(2);
    Division state;
    Loop loop(context, "split", state, most - 1,
              options.height ? Progress::Length::at_most : Progress::Length::exact);
    if (state.sse.empty()) {
        const ColumnMoments moments = column_moments(table);
        state.sse = {std::accumulate(moments.squares.begin(), moments.squares.end(), 0.0)};
        state.sizes = count_over(table, 1, [](const Block& block, std::span<Index> count) {
            for (Index i = 0; i < block.rows(); ++i) count[0] += block.weight(i) > 0 ? 1 : 0;
        });
    }
    while (std::ssize(state.sse) < most &&
           std::ranges::max(state.sse) > options.height.value_or(0)) {
        const Index widest = std::ranges::max_element(state.sse) - state.sse.begin();
        const auto is_member = [&](const Block& block, std::uint8_t* draws) {
            const Scratch<std::int32_t> clusters(block.rows());
            follow_splits(state.model, block.features, clusters.data());
            for (Index i = 0; i < block.rows(); ++i)
                draws[i] = clusters[i] == widest && block.weight(i) > 0 ? 1 : 0;
        };
        const SubsetTable members(table, is_member, state.sizes[widest], false);
        if (count_distinct_rows(members, 2) < 2) {  // its SSE is only rounding
            state.sse[widest] = 0;
            continue;
        }
        Context own = context;
        own.random = context.random.stream("split").stream(std::ssize(state.heights));
        Record metrics;
        const Matrix centers = KMeans::fit(own, members, {.k = 2, .restarts = 3}, metrics).centers;
        const auto sse = metrics.get<Vector>("cluster_sse");
        const auto sizes = metrics.get<std::vector<Index>>("sizes");
        for (const Index side : {0, 1}) state.model.anchors.append_row(centers.row(side));
        state.model.split_clusters.push_back(static_cast<std::int32_t>(widest));
        state.heights.push_back(std::exchange(state.sse[widest], sse[0]));
        state.sse.push_back(sse[1]);
        state.sizes[widest] = sizes[0];
        state.sizes.push_back(sizes[1]);
        loop.step(std::ssize(state.heights));
    }
    if (options.height ? std::ssize(state.sse) == most : std::ssize(state.sse) < most)
        context.log.warn(
            fmt::format("the splitting ended at {}, {}", counted(std::ssize(state.sse), "cluster"),
                        options.height ? "which is the limit" : "for lack of distinct rows"));

    std::vector<Join> joins;
    for (Index split = std::ssize(state.heights) - 1; split >= 0; --split)
        joins.push_back({state.model.split_clusters[split], split + 1, state.heights[split]});
    state.model.linkage = linkage_of(joins);
    return state.model;
}

}  // namespace shoal::hclust
