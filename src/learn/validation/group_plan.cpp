#include "learn/validation/group_plan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "learn/memory_plan.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/dealing.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

using ValidationLayout = ValidationOptions::Layout;

// A rough model of the time that the fits take with a given number of groups. Its constants come
// from simulated runs. They only rank the layouts, which all give the same bits, so an error in one
// costs some time and nothing else.

/// Each doubling of a group makes its slowest rank this much slower than its mean.
constexpr double imbalance_per_doubling = 0.05;
/// It also adds a message to each pass, in whose time a core goes through so many values.
constexpr double values_per_message = 1e5;
/// Copying the table to the groups, as a share of a quick fit.
constexpr double copying_time = 0.5;
/// Waiting for the last group, as a share of a fit: if the last fits are of one candidate, and if
/// they are of several, which differ in cost.
constexpr double wait_among_equal_fits = 0.1;
constexpr double wait_among_unequal_fits = 0.4;

/// In units of one fit on one rank.
double likely_time(const Table& table, Index candidates, Index tasks, Index groups) {
    const Index ranks = table.partition().ranks() / groups;
    const auto size = static_cast<double>(ranks);
    const double doublings = std::log2(size);
    const double values = static_cast<double>(table.rows()) * static_cast<double>(table.columns());
    const double one_fit =
        (1 + imbalance_per_doubling * doublings) / size + values_per_message * doublings / values;
    const double waiting =
        groups > ceil_div(tasks, candidates) ? wait_among_unequal_fits : wait_among_equal_fits;
    return static_cast<double>(ceil_div(tasks, groups)) * one_fit +
           (groups > 1 ? (copying_time + waiting) / size : 0);
}

}  // namespace

GroupPlan plan_groups(const ParameterGrid& grid, const Table& table,
                      const ValidationOptions& options, const Workload& work, Index spare_memory) {
    const ValidationLayout layout = options.layout;
    const Index tasks = work.tasks;
    const int ranks = table.partition().ranks();
    GroupPlan best{1, spare_memory};
    if (layout == ValidationLayout::sharded || table.schema().sparse_entries ||
        std::min<Index>(ranks, tasks) < 2)
        return best;

    const auto bytes_on = [&](int size) {
        const Footprint own = candidates_footprint(grid, table, size);
        return own.bytes +
               (work.uses_shortcut ? bytes_for_shortcut(own, grid, table, options.folds) : 0);
    };
    const Index reserved = bytes_on(ranks);
    const auto time_of = [&](Index groups) {
        return likely_time(table, work.candidates, tasks, groups);
    };
    double least_time = layout == ValidationLayout::replicated ? HUGE_VAL : time_of(1);
    for (Index groups = 2; groups <= std::min<Index>(ranks, tasks); ++groups) {
        if (time_of(groups) >= least_time) continue;
        const auto size = static_cast<int>(ranks / groups);
        const Index needed = ResidentTable::bytes_for(table, size) +
                             std::max(dealing_bytes(table), bytes_on(size) - reserved);
        if (needed > spare_memory && best.groups == 1 && layout == ValidationLayout::replicated) {
            throw lack_of_memory(fmt::format(
                "--layout replicated needs {} more on a rank than it has. Use --layout sharded",
                format_size(needed - spare_memory)));
        }
        if (needed > spare_memory) break;
        best = {groups, spare_memory - needed};
        least_time = time_of(groups);
    }
    return best;
}

Index group_bytes(const ParameterGrid& grid, const Table& table, const ValidationOptions& options,
                  const Workload& work) {
    constexpr Index plenty = Index{1} << 60;
    const int ranks = table.partition().ranks();
    const GroupPlan plan = plan_groups(grid, table, options, work, plenty);
    const auto caches_on = [&](Index count) {
        return candidates_footprint(grid, table, static_cast<int>(count)).cache_bytes;
    };
    return plenty - plan.spare_memory + caches_on(ranks / plan.groups) - caches_on(ranks);
}

Footprint candidates_footprint(const ParameterGrid& grid, const Table& table, int ranks) {
    const TableOutline outline(table.team(), table.schema(), table.partition().dealt_to(ranks, 0),
                               table.rows());
    std::optional<Footprint> largest;
    std::optional<Error> first_failure;
    for (Index candidate = 0; candidate < grid.size(); ++candidate) {
        const auto failure = failure_of([&] {
            const Footprint own = grid.learner(candidate).footprint(outline);
            const Footprint before = largest.value_or(own);
            largest = own.bytes > before.bytes ? own : before;
            largest->cache_bytes = std::max(own.cache_bytes, before.cache_bytes);
            largest->shortcut_bytes = std::max(own.shortcut_bytes, before.shortcut_bytes);
        });
        if (!first_failure) first_failure = failure;
    }
    if (!largest) throw Error(*first_failure);
    if (table.schema().target)
        largest->bytes += Index{4} << 20;  // a piece of a fold's predictions, and their scores
    return *largest;
}

Index bytes_for_shortcut(const Footprint& footprint, const ParameterGrid& grid, const Table& table,
                         const FoldOptions& options) {
    // The first repeat is kept, for the out-of-fold predictions.
    const Index kept = footprint.shortcut_bytes * std::min<Index>(options.repeats, 2);
    const bool tests_single_rows = options.leave_one_out && options.group.empty();
    if (!footprint.bytes_for_folds || tests_single_rows) return kept;
    return kept +
           footprint.bytes_for_folds(options.count_for(table) / options.repeats, grid.size());
}

}  // namespace shoal
