#include "methods/trees/grow/forest_plan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "learn/memory_plan.hpp"
#include "methods/trees/grow/out_of_bag.hpp"
#include "methods/trees/grow/training.hpp"
#include "shoal/core/text.hpp"

namespace shoal::trees {
namespace {

/// A batch waits for its slowest core, so several trees for each core balance the load better. But
/// a long batch delays a stop or a checkpoint. So a core gets more trees only while the searches of
/// their roots together read at most this many values (rows x mtry).
constexpr Index most_batch_values = Index{1} << 23;
constexpr Index most_trees_for_a_core = 4;
constexpr Index most_trees_for_a_group = 64;
/// With fewer batches, a small job would have no progress to show.
constexpr Index least_batches = 4;

/// Past these, larger messages gain nothing, and their fresh pages cost time.
constexpr Index most_wave_bytes = Index{32} << 20;
constexpr Index most_vote_bytes = Index{6} << 20;

/// Estimates the memory of a tree on one rank, from the number of the tree's rows on that rank.
class TreeSizes {
public:
    TreeSizes(const Table& table, const Forest::Options& options)
        : classes_(table.schema().classes()),
          min_leaf_(options.min_leaf.value_or(default_forest_leaf(table.schema()))),
          most_nodes_(Index{2} << std::min<Index>(options.max_depth.value_or(64), 40)),
          sample_bytes_(Index{sizeof(Sample)} + 8 + table.columns()) {}

    /// A tree in its stored form.
    Index stored(Index rows) const { return nodes(rows) * 20 + probability_bytes(rows); }
    /// A tree as a draft, or while it is walked or cut into slices.
    Index working(Index rows) const { return nodes(rows) * 100 + 3 * probability_bytes(rows); }

    /// A tree that a group grows together, including its samples.
    Index shared(Index rows) const { return bag_bytes(rows) / 3 + working(rows); }
    /// A wave of samples is held up to three times: in the outgoing messages, in the incoming ones,
    /// and in the branches that are growing.
    Index wave(Index samples) const { return 3 * samples * sample_bytes_; }
    Index samples_in(Index wave_bytes) const { return wave_bytes / wave(1); }
    /// The least memory for growing trees together: one tree, whose samples travel in two waves.
    Index least(Index rows) const { return shared(rows) + wave(rows / 3 + 64); }

private:
    /// A fully grown regression has about a node for each `min_leaf` rows. Classes become pure.
    Index nodes(Index rows) const {
        return std::min(most_nodes_, rows / min_leaf_ / (classes_ > 0 ? 3 : 1) + 1);
    }
    Index probability_bytes(Index rows) const {
        return min_leaf_ > 1 || nodes(rows) == most_nodes_ ? 4 * classes_ * nodes(rows) : 0;
    }

    Index classes_;
    Index min_leaf_;
    Index most_nodes_;
    Index sample_bytes_;
};

class ForestPlanner {
public:
    /// `memory` is the budget of one rank, which a plan divides among its uses.
    ForestPlanner(const Table& table, const Forest::Options& options, Index mtry, Index threads,
                  Index memory)
        : table_(table),
          sizes_(table, options),
          ranks_(table.partition().ranks()),
          trees_(options.trees),
          mtry_(mtry),
          threads_(threads),
          memory_(memory) {}

    Index member_rows(Index groups) const { return TreeGroup::member_rows(table_, groups); }

    Index whole_trees_bytes() const {
        return threads_ * (bag_bytes(table_.rows()) + sizes_.working(table_.rows()));
    }
    bool fit_together(Index groups, Index copy_bytes) const {
        return copy_bytes + sizes_.least(member_rows(groups)) <= memory_ &&
               member_rows(groups) < Index{1} << 32;
    }

    // Times are in units of one tree on one core.
    static constexpr double copy_time = 0.05;
    double time_of_whole_trees() const {
        return static_cast<double>(ceil_div(trees_, ranks_ * threads_)) + copy_time;
    }
    /// Sending rows to their branches adds 20% to a tree's time, or 40% if their codes go with
    /// them. Growing the tops of a batch adds a fixed wait, and histograms for each core of the
    /// group. Those two costs are given as the number of a tree's rows that would take as long.
    double time_together(Index groups, bool shares_all_rows) const {
        const Index size = ranks_ / groups;
        const auto cores = static_cast<double>(size * threads_);
        const double copying = shares_all_rows ? copy_time
                               : groups > 1    ? 2 * copy_time / static_cast<double>(size)
                                               : 0;
        const auto batches =
            static_cast<double>(ceil_div(ceil_div(trees_, groups), trees_for_a_group(groups)));
        return (shares_all_rows ? 1.2 : 1.4) * static_cast<double>(ceil_div(trees_, groups)) /
                   cores +
               copying + batches * (3000 + 600 * cores) / static_cast<double>(table_.rows());
    }

    ForestPlan whole_trees(Index copy_bytes) const {
        const Index cores = ranks_ * threads_;
        const Index turn_bytes = threads_ * sizes_.working(table_.rows()) / 2;
        const Index spare = memory_ - copy_bytes - whole_trees_bytes();
        const Index turns =
            std::clamp<Index>(std::min({most_batch_values / (table_.rows() * mtry_),
                                        std::max(trees_ / (least_batches * cores), ranks_ / 16),
                                        spare / 4 / std::max<Index>(turn_bytes, 1)}),
                              1, most_trees_for_a_core);
        return finish({.groups = ranks_,
                       .shares_all_rows = true,
                       .whole_trees = true,
                       .batch = turns * cores},
                      threads_ * bag_bytes(table_.rows()), spare - (turns - 1) * turn_bytes,
                      copy_bytes);
    }

    ForestPlan together(Index groups, bool shares_all_rows, Index copy_bytes) const {
        const Index rows = member_rows(groups);
        // Up to half of the memory beyond the minimum goes to more trees in a batch. Up to three
        // quarters of the rest go to larger waves.
        const Index spare = std::max<Index>(0, memory_ - copy_bytes - sizes_.least(rows));
        const Index trees =
            std::min(trees_for_a_group(groups), 1 + spare / 2 / sizes_.shared(rows));
        const Index rest = spare - (trees - 1) * sizes_.shared(rows);
        const Index least_wave = rows / 3 + 64;
        const Index wave = std::clamp(std::min(least_wave + sizes_.samples_in(rest / 4 * 3),
                                               sizes_.samples_in(3 * most_wave_bytes * threads_)),
                                      least_wave, std::max(least_wave, trees * rows));
        return finish({.groups = groups,
                       .shares_all_rows = shares_all_rows,
                       .batch = groups * trees,
                       .wave_samples = wave},
                      sizes_.wave(wave), rest - sizes_.wave(wave - least_wave), copy_bytes);
    }

private:
    Index trees_for_a_group(Index groups) const {
        return std::clamp<Index>(
            std::min(threads_ * most_batch_values / (member_rows(groups) * mtry_),
                     ceil_div(trees_, groups)),
            1, most_trees_for_a_group);
    }

    /// Out-of-bag votes travel after the samples have been freed, and so can reuse their memory.
    ForestPlan finish(ForestPlan plan, Index sample_bytes, Index spare, Index copy_bytes) const {
        plan.vote_bytes = std::min(most_vote_bytes * threads_, sample_bytes + spare / 4);
        plan.store_bytes = spare / 2;
        plan.restore_bytes = (memory_ - copy_bytes) / 2;
        return plan;
    }

    const Table& table_;
    TreeSizes sizes_;
    Index ranks_;
    Index trees_;
    Index mtry_;
    Index threads_;
    Index memory_;
};

}  // namespace

Range ForestPlan::batch_from(Index first, Index trees) const {
    const Index left = trees - first;
    const Index unit = whole_trees ? batch : groups;
    return {first, first + std::min(left, round_up(ceil_div(left, ceil_div(left, batch)), unit))};
}

ForestPlan plan_forest(const Context& context, const CodedTable& coded, const Rules& rules,
                       const Forest::Options& options) {
    const Table& table = coded.table();
    const Communicator& ranks = table.communicator();
    const Index threads = ranks.combined(table.team().threads(), Communicator::Operation::max);
    const Index memory = ranks.combined(context.spare_memory, Communicator::Operation::min) +
                         TreeSizes(table, options).least(table.partition().most_rows());
    const ForestPlanner planner(table, options, rules.mtry, threads, memory);
    if (options.layout == Forest::Layout::sharded) return planner.together(1, false, 0);

    const Index copy = TreeGroup::shared_bytes(coded);
    const bool copy_fits = copy <= NodeMemory::capacity(ranks, memory) && table.rows() < Index{1}
                                                                                             << 32;
    const bool replicas_fit = copy_fits && copy + planner.whole_trees_bytes() <= memory;
    if (options.layout == Forest::Layout::replicated) {
        if (replicas_fit) return planner.whole_trees(copy);
        throw lack_of_memory(
            fmt::format("--layout replicated needs {} of shared memory for the coded table and {} "
                        "to grow trees in, "
                        "which is more than --memory or /dev/shm leaves. Use --layout sharded",
                        format_size(copy), format_size(planner.whole_trees_bytes())));
    }

    ForestPlan plan = planner.together(1, false, 0);
    double least_time = planner.time_together(1, false);
    for (Index groups = 1; groups <= std::min<Index>(ranks.size(), options.trees); ++groups) {
        for (const bool shares : {false, true}) {
            const Index bytes = shares ? copy : TreeGroup::member_bytes(coded, groups);
            const double time = planner.time_together(groups, shares);
            if ((shares && !copy_fits) || !planner.fit_together(groups, bytes) ||
                time >= least_time)
                continue;
            plan = planner.together(groups, shares, bytes);
            least_time = time;
        }
    }
    if (replicas_fit && planner.time_of_whole_trees() <= least_time)
        plan = planner.whole_trees(copy);

    const std::string groups =
        plan.whole_trees || ranks.size() == 1
            ? ""
            : fmt::format(", and {} of ranks", counted(plan.groups, "group"));
    const Index node_bytes = ranks.size() > 1 ? copy : CodedTable::bytes_for(table, options.bins);
    context.log.note(plan.shares_all_rows
                         ? fmt::format("layout: replicated, with {} of coded rows on each node{}",
                                       format_size(node_bytes), groups)
                         : fmt::format("layout: sharded, with {} on a rank{}",
                                       counted(planner.member_rows(plan.groups), "row"), groups));
    return plan;
}

Footprint forest_footprint(const EncodedOutline& table, const Forest::Options& options) {
    const TreeSizes sizes(table, options);
    const Index ranks = table.partition().ranks();
    const Index threads = table.team().threads();
    const Index rows = table.partition().most_rows();
    Footprint footprint =
        tree_footprint(table, options, OutOfBag::row_bytes(table.schema().classes()));
    footprint.bytes += sizes.least(rows);
    if (options.importance == Forest::Importance::permutation)
        footprint.bytes += 3 * 2 * table.columns() * sample_rows(table, options.bins);

    // Optional memory: a copy of the rows, more trees in a batch, and this rank's share of the
    // finished trees.
    const Index copy = ranks > 1 ? table.rows() * (table.columns() + 24) : 0;
    const Index whole_trees =
        copy + threads * (bag_bytes(table.rows()) +
                          (1 + most_trees_for_a_core) / 2 * sizes.working(table.rows()));
    const Index batch = std::min({options.trees, most_trees_for_a_group,
                                  1 + threads * most_batch_values / std::max<Index>(rows, 1)});
    const Index together = batch * sizes.shared(rows) +
                           std::min(sizes.wave(batch * rows), 3 * most_wave_bytes * threads);
    footprint.cache_bytes = ceil_div(options.trees * sizes.stored(table.rows()), ranks) +
                            std::min(most_vote_bytes * threads, 64 * options.trees * rows) +
                            (options.layout == Forest::Layout::sharded ? together : whole_trees);
    return footprint;
}

}  // namespace shoal::trees
