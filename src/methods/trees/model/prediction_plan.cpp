#include "methods/trees/model/prediction_plan.hpp"

#include <cmath>

#include "parallel/shares.hpp"

namespace shoal::trees {
namespace {

Index bytes_of_trees(const TreeEnsemble& ensemble, Index node_bytes, Range trees) {
    const auto length = [=](const std::vector<Index>& starts) {
        return starts[trees.end] - starts[trees.begin];
    };
    return node_bytes * length(ensemble.node_starts) + 2 * length(ensemble.subset_starts) +
           16 * length(ensemble.probability_starts);
}

/// Whole trees share a part up to `part_bytes`, and a tree is cut if it has over `slice_bytes`.
std::vector<NodeRun> cut(const TreeEnsemble& ensemble, Index part_bytes, Index slice_bytes) {
    const Index node_bytes = ModelPart::node_bytes(ensemble);
    std::vector<NodeRun> parts;
    for (Index t = 0; t < ensemble.trees(); ++t) {
        const NodeRun tree = NodeRun::of_trees(ensemble, {t, t + 1});
        if (const Index bytes = bytes_of_trees(ensemble, node_bytes, tree.trees);
            bytes > slice_bytes && tree.nodes.size() > 1) {
            const Index slices = std::min(tree.nodes.size(), ceil_div(bytes, slice_bytes));
            for (Index slice = 0; slice < slices; ++slice) {
                const Range own = even_share(slice, slices, tree.nodes.size());
                parts.push_back(
                    {tree.trees, {tree.nodes.begin + own.begin, tree.nodes.begin + own.end}});
            }
        } else if (!parts.empty() && !parts.back().is_slice(ensemble) &&
                   bytes_of_trees(ensemble, node_bytes, {parts.back().trees.begin, t + 1}) <=
                       part_bytes) {
            parts.back() = NodeRun::of_trees(ensemble, {parts.back().trees.begin, t + 1});
        } else {
            parts.push_back(tree);
        }
    }
    if (parts.empty()) parts.emplace_back();  // boosting may keep no tree
    return parts;
}

/// A slice may take this much even if the job has no memory to spare. Otherwise a tree could be cut
/// into thousands of slices.
constexpr Index least_slice_bytes = Index{64} << 10;

}  // namespace

std::vector<NodeRun> cut_into_parts(const TreeEnsemble& ensemble, Index memory, bool slices) {
    return cut(ensemble, memory,
               slices ? std::max(memory, least_slice_bytes) : std::numeric_limits<Index>::max());
}

std::vector<NodeRun> cut_evenly(const TreeEnsemble& ensemble, Index memory, Index count) {
    const Index slice_bytes = std::max(memory, least_slice_bytes);
    Range sizes{0, std::min(memory, bytes_of_trees(ensemble, ModelPart::node_bytes(ensemble),
                                                   {0, ensemble.trees()}))};
    while (sizes.size() > sizes.end / 100) {
        const Index middle = sizes.begin + sizes.size() / 2;
        if (std::ssize(cut(ensemble, middle, slice_bytes)) <= count) {
            sizes.end = middle;
        } else {
            sizes.begin = middle + 1;
        }
    }
    return cut(ensemble, sizes.end, slice_bytes);
}

Index largest_bytes(const TreeEnsemble& ensemble, std::span<const NodeRun> parts) {
    Index largest = 0;
    for (const NodeRun& part : parts) {
        const Index nodes = NodeRun::of_trees(ensemble, part.trees).nodes.size();
        const Index bytes = bytes_of_trees(ensemble, ModelPart::node_bytes(ensemble), part.trees);
        largest = std::max(largest, part.nodes.size() * ceil_div(bytes, std::max<Index>(nodes, 1)));
    }
    return largest;
}

Index choose_relay_ranks(const Application& application, const Table& table, Index memory,
                         bool on_one_node) {
    const TreeEnsemble& ensemble = application.ensemble;
    const Index ranks = table.partition().ranks();
    const Index fewest = std::min(ranks, std::ssize(cut_into_parts(ensemble, memory, true)));
    const Index trees = std::max<Index>(ensemble.trees(), 1);

    // Rough nanoseconds: a node is loaded in 50, and a row takes a step in 3. A byte is sent in 1
    // and received in 1, or read from shared memory in a quarter.
    const auto nodes = static_cast<double>(ensemble.node_starts.back());
    const double own_rows = static_cast<double>(table.rows()) / static_cast<double>(ranks);
    const double walk = 3 * std::log2(2 + nodes / static_cast<double>(trees));
    const double hop =
        (on_one_node ? 0.25 : 2) *
        static_cast<double>(application.schema->width() * bytes_of(application.precision) +
                            8 * (application.width() + Application::extras));
    const auto share_on = [&](Index length) {
        return static_cast<double>(ceil_div(trees, length)) / static_cast<double>(trees);
    };
    const auto time_on = [&](Index length) {
        const double passing =
            static_cast<double>(length) * (share_on(length) * static_cast<double>(trees) * walk /
                                               static_cast<double>(table.team().threads()) +
                                           (length > 1 ? hop : 0));
        return 50 * nodes * share_on(length) + own_rows * passing * (length > 1 ? 1.125 : 1);
    };
    const Index most = std::clamp(trees, fewest, ranks);
    Index fastest = fewest;
    for (Index length = fewest; length <= most; ++length) {
        if (time_on(length) < time_on(fastest)) fastest = length;
    }

    // A large model is spread further as long as that costs little, since all the ranks of a
    // machine hold their parts at once.
    constexpr double small_part_bytes = 32 << 20;
    const auto bytes = static_cast<double>(
        bytes_of_trees(ensemble, ModelPart::node_bytes(ensemble), {0, ensemble.trees()}));
    Index chosen = fastest;
    for (Index length = fastest; length <= most && bytes * share_on(chosen) > small_part_bytes;
         ++length) {
        if (time_on(length) < 1.5 * time_on(fastest)) chosen = length;
    }
    return chosen;
}

}  // namespace shoal::trees
