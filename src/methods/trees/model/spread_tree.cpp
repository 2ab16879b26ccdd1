#include "methods/trees/model/spread_tree.hpp"

#include <numeric>

#include "parallel/shares.hpp"

namespace shoal::trees {
namespace {

/// A run of nodes that is contiguous both in its present array and in the stored tree: one node of
/// the top, or one level of a branch.
struct Fragment {
    Index tree;
    int holder;
    const Tree* source;  // on the holder
    Range nodes;
};

/// Where each level of a tree begins, and then where the last ends.
std::vector<Index> level_starts(const Tree& tree) {
    std::vector<Index> starts{0, 1};
    while (starts.back() < tree.size()) {
        const auto splits = std::count_if(tree.feature.begin() + starts[starts.size() - 2],
                                          tree.feature.begin() + starts.back(),
                                          [](std::int32_t column) { return column >= 0; });
        starts.push_back(starts.back() + 2 * splits);
    }
    return starts;
}

/// The `level_starts` of each branch of each tree.
using Levels = std::vector<std::vector<std::vector<Index>>>;

/// Collective. Gives every rank the level starts of all branches.
Levels share_levels(const Communicator& ranks, const std::vector<SpreadTree>& trees) {
    Levels levels(trees.size());
    std::vector<std::int32_t> own;  // for each branch: tree, branch, count, and `count` starts
    for (Index t = 0; t < std::ssize(trees); ++t) {
        levels[t].resize(trees[t].branches.size());
        for (Index b = 0; b < std::ssize(levels[t]); ++b) {
            const Branch& branch = trees[t].branches[b];
            if (!branch.is_held_by(ranks.rank())) continue;
            const std::vector<Index>& starts = levels[t][b] = level_starts(branch.tree);
            if (branch.holder == Branch::everyone) continue;
            for (const Index number : {t, b, std::ssize(starts)})
                own.push_back(static_cast<std::int32_t>(number));
            own.insert(own.end(), starts.begin(), starts.end());
        }
    }
    const std::vector<std::int32_t> all = ranks.concatenate_values(own);
    for (auto next = all.begin(); next != all.end(); next += 3 + next[2])
        levels[next[0]][next[1]].assign(next + 3, next + 3 + next[2]);
    return levels;
}

/// Adds a tree's fragments in breadth-first order.
void list_fragments(Index number, const SpreadTree& tree,
                    const std::vector<std::vector<Index>>& levels,
                    std::vector<Fragment>& fragments) {
    struct Waiting {
        Index node;   // of the top
        Index level;  // of the branch there, if it is a leaf
    };
    std::vector<Waiting> queue{{0, 0}};
    for (std::size_t at = 0; at < queue.size(); ++at) {
        const auto [node, level] = queue[at];
        if (tree.top.feature[node] >= 0) {
            fragments.push_back({number, Branch::everyone, &tree.top, {node, node + 1}});
            queue.insert(queue.end(), {{tree.top.child[node], 0}, {tree.top.child[node] + 1, 0}});
            continue;
        }
        const auto b = static_cast<Index>(tree.top.value[node]);
        fragments.push_back({number,
                             tree.branches[b].holder,
                             &tree.branches[b].tree,
                             {levels[b][level], levels[b][level + 1]}});
        if (level + 2 < std::ssize(levels[b])) queue.push_back({node, level + 1});
    }
}

/// Copies nodes, and what they point to, to the end of a slice.
void append_nodes(const Tree& from, Range nodes, const Rules& rules, Tree& to) {
    const auto append = [](const auto& source, Range range, auto& target) {
        target.insert(target.end(), source.begin() + range.begin, source.begin() + range.end);
    };
    const Index shift = to.size() - nodes.begin;
    append(from.feature, nodes, to.feature);
    append(from.flags, nodes, to.flags);
    append(from.value, nodes, to.value);
    if (from.subsets.empty() && from.probabilities.empty()) return;
    for (Index node = nodes.begin; node < nodes.end; ++node) {
        if (from.has_subset(node)) {
            const auto first = static_cast<Index>(from.value[node]);
            const Index bytes = ceil_div(rules.binning->columns[from.feature[node]].levels(), 8);
            to.value[node + shift] = static_cast<double>(to.subsets.size());
            append(from.subsets, {first, first + bytes}, to.subsets);
        } else if (from.has_probabilities(node, rules.classes)) {
            const Index first = static_cast<Index>(from.value[node]) * rules.classes;
            const Index row = std::ssize(to.probabilities) / rules.classes;
            to.value[node + shift] = static_cast<double>(row);
            append(from.probabilities, {first, first + rules.classes}, to.probabilities);
        }
    }
}

}  // namespace

SpreadTree SpreadTree::of_one(Branch branch, OrderlessSums gains) {
    SpreadTree spread{.top = {{-1}, {-1}, {0}, {0}}, .gains = std::move(gains)};
    spread.branches.push_back(std::move(branch));
    return spread;
}

std::vector<TreeSlice> cut_into_slices(const Communicator& ranks, const Rules& rules,
                                       std::vector<SpreadTree> trees) {
    std::vector<TreeSlice> slices;
    const auto is_whole = [](const SpreadTree& tree) { return tree.top.size() == 1; };
    if (ranks.size() == 1 && std::ranges::all_of(trees, is_whole)) {
        for (SpreadTree& tree : trees) {
            slices.push_back({std::ssize(slices), std::move(tree.branches.front().tree)});
            slices.back().nodes.child.clear();
        }
        return slices;
    }

    const Levels levels = share_levels(ranks, trees);
    std::vector<Fragment> fragments;
    for (Index t = 0; t < std::ssize(trees); ++t) list_fragments(t, trees[t], levels[t], fragments);
    Index total = 0;
    for (const Fragment& fragment : fragments) total += fragment.nodes.size();

    // All ranks know all fragments, so a message is only their nodes, in order.
    std::vector<Tree> bundles(ranks.size());
    std::vector<Fragment> mine;
    Index position = 0;
    for (const Fragment& fragment : fragments) {
        const int taker = part_with(position, ranks.size(), total);
        position += fragment.nodes.size();
        if (taker == ranks.rank()) {
            mine.push_back(fragment);
        } else if (fragment.holder == ranks.rank()) {
            append_nodes(*fragment.source, fragment.nodes, rules, bundles[taker]);
        }
    }
    std::vector<Bytes> messages = ranks.exchange([&](int to) {
        const Tree bundle = std::exchange(bundles[to], {});
        return bundle.size() == 0 ? Bytes() : pack(bundle);
    });
    for (int from = 0; from < ranks.size(); ++from) {
        if (!messages[from].empty())
            bundles[from] = unpack<Tree>(std::exchange(messages[from], {}));
    }

    std::vector<Index> taken(ranks.size());
    for (Fragment& fragment : mine) {
        if (const int from = fragment.holder; from != Branch::everyone && from != ranks.rank()) {
            fragment.source = &bundles[from];
            fragment.nodes = {taken[from], taken[from] + fragment.nodes.size()};
            taken[from] = fragment.nodes.end;
        }
        if (slices.empty() || slices.back().tree != fragment.tree)
            slices.push_back({fragment.tree});
        append_nodes(*fragment.source, fragment.nodes, rules, slices.back().nodes);
    }
    return slices;
}

}  // namespace shoal::trees
