#include "methods/trees/grow/growing.hpp"

#include <fmt/format.h>

#include <mutex>

#include "methods/trees/grow/grow_branches.hpp"
#include "shoal/core/text.hpp"

namespace shoal::trees {
namespace {

/// A branch on its way to the other ranks, and the node of the top that it replaces.
struct Graft {
    Index node = 0;
    Draft draft;

    void serialize(Archive& archive) {
        archive("node", node);
        archive("draft", draft);
    }
};

/// Collective. Grows the tops until the branches are so small that a wave has room for two on each
/// thread.
Tops grow_tops_for(const Team& team, const Shard& shard, const Rules& rules,
                   std::span<const Bag> bags, Index wave_samples, bool keeps_inner) {
    const Communicator& ranks = team.communicator();
    const Index threads = ranks.combined(team.threads(), Communicator::Operation::max);
    return grow_tops(team, shard, rules, bags, ranks.size() * threads, wave_samples / 2 / threads,
                     keeps_inner);
}

/// Collective. No plan knows the size of a tree before it has grown, so this is the first chance to
/// refuse one that the ranks cannot hold.
void require_room_for_tree(const Context& context, const Table& table,
                           std::span<const Graft> grafts) {
    constexpr Index copies = 3;  // as it is received, unpacked and grafted
    const Communicator& ranks = table.communicator();
    Index own = 0;
    for (const Graft& graft : grafts) own += graft.draft.bytes();
    const Index needed = copies * ranks.combined(own, Communicator::Operation::sum);
    const Index planned =
        single_tree_row_bytes(table.schema().classes()) * table.partition().most_rows();
    constexpr Index negligible = Index{4} << 20;
    if (needed <= planned + context.spare_memory + negligible) return;
    // Not a fault of the options: cross-validation must not drop a candidate for lack of memory.
    throw Error(ErrorKind::system, Status::bad_input,
                fmt::format("every rank holds the whole tree, and this one takes about {}, which "
                            "is more than --memory "
                            "leaves. Make it smaller with --max-depth, --min-leaf or --max-leaves",
                            format_size(needed)));
}

}  // namespace

std::vector<SpreadTree> grow_whole_trees(const Team& team, const Shard& shard, const Rules& rules,
                                         std::span<const Bag> bags) {
    std::vector<SpreadTree> trees(bags.size());
    team.communicator().agree_on(team.for_each({0, std::ssize(bags)}, [&](Index tree) {
        std::vector<Sample> samples = bags[tree].samples(shard);
        Node root = root_node(rules, samples.data(), std::ssize(samples), bags[tree].root_key());
        add_up(shard.frame, rules, samples.data(), root);
        const Draft draft =
            grow_subtree(shard.frame, rules, samples.data(), std::move(root), false);
        trees[tree] = SpreadTree::of_one({.tree = draft.finish(rules).tree}, draft.gains(rules));
    }));
    return trees;
}

std::vector<SpreadTree> grow_together(const Team& team, const Shard& shard, const Rules& rules,
                                      std::span<const Bag> bags, Index wave_samples) {
    Tops tops = grow_tops_for(team, shard, rules, bags, wave_samples, false);
    std::vector<SpreadTree> trees(bags.size());
    for (std::size_t t = 0; t < trees.size(); ++t) {
        trees[t].gains = team.communicator().is_root() ? tops.drafts[t].gains(rules)
                                                       : OrderlessSums(rules.columns());
    }

    std::vector<Tree> grown(tops.branches.size());
    std::mutex mutex;
    const std::vector<int> holders = grow_branches(
        team, shard, rules, tops, wave_samples, false, [&](Index branch, const Draft& draft) {
            grown[branch] = draft.finish(rules).tree;
            OrderlessSums gains = draft.gains(rules);
            const std::lock_guard lock(mutex);
            trees[tops.branches[branch].tree].gains.add(std::move(gains));
        });

    const auto attach = [&](const OpenNode& open, Branch branch) {
        std::vector<Branch>& branches = trees[open.tree].branches;
        tops.drafts[open.tree].set_leaf_value(open.node.number,
                                              static_cast<double>(branches.size()));
        branches.push_back(std::move(branch));
    };
    for (std::size_t b = 0; b < grown.size(); ++b)
        attach(tops.branches[b], {holders[b], std::move(grown[b])});
    // A leaf of the top becomes a branch of one node that every rank holds, so that its rows, which
    // may be very many, never have to travel.
    for (const OpenNode& open : tops.leaves) {
        Node root = open.node;
        root.number = 0;
        Draft leaf(false);
        leaf.set_leaf(rules, root);
        attach(open, {.tree = leaf.finish(rules).tree});
    }
    Rules for_numbers = rules;
    for_numbers.classes = 0;
    for (std::size_t t = 0; t < trees.size(); ++t)
        trees[t].top = tops.drafts[t].finish(for_numbers).tree;
    return trees;
}

Draft grow_single_tree(const Context& context, const CodedTable& coded, const Rules& rules) {
    const Team& team = coded.table().team();
    const Bag all_rows{context.random};
    const Index wave_samples = coded.table().partition().most_rows() / 2 + 1;
    Tops tops = grow_tops_for(team, coded.shard(), rules, {&all_rows, 1}, wave_samples, true);

    std::vector<Graft> grafts;
    std::mutex mutex;
    grow_branches(team, coded.shard(), rules, tops, wave_samples, true,
                  [&](Index branch, Draft draft) {
                      const std::lock_guard lock(mutex);
                      grafts.push_back({tops.branches[branch].node.number, std::move(draft)});
                  });
    require_room_for_tree(context, coded.table(), grafts);
    Draft& whole = tops.drafts.front();
    for (const OpenNode& open : tops.leaves) whole.set_leaf(rules, open.node);
    for (const Graft& graft : team.communicator().gather_lists(std::move(grafts)))
        whole.graft(graft.node, graft.draft, rules.classes);
    return std::move(whole);
}

}  // namespace shoal::trees
