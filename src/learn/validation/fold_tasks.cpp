#include "learn/validation/fold_tasks.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "parallel/shares.hpp"
#include "parallel/task_queue.hpp"
#include "run/checkpoint_file.hpp"
#include "run/checkpoints.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/dealing.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

using ValidationLayout = ValidationOptions::Layout;

/// How the ranks share the tasks. None of it changes a result.
struct GroupPlan {
    Index groups = 1;
    Index spare_memory = 0;

    void serialize(Archive& archive) {
        archive("groups", groups);
        archive("spare_memory", spare_memory);
    }
};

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

GroupPlan plan_groups(const Grid& grid, const Table& table, ValidationLayout layout, Index tasks,
                      Index spare_memory) {
    const int ranks = table.partition().ranks();
    GroupPlan best{1, spare_memory};
    if (layout == ValidationLayout::sharded || table.schema().sparse_entries ||
        std::min<Index>(ranks, tasks) < 2)
        return best;

    const Index reserved = candidates_footprint(grid, table, ranks).bytes;
    const auto time_of = [&](Index groups) {
        return likely_time(table, grid.size(), tasks, groups);
    };
    double least_time = layout == ValidationLayout::replicated ? HUGE_VAL : time_of(1);
    for (Index groups = 2; groups <= std::min<Index>(ranks, tasks); ++groups) {
        if (time_of(groups) >= least_time) continue;
        const auto size = static_cast<int>(ranks / groups);
        const Index needed = ResidentTable::bytes_for(table, size) +
                             std::max(dealing_bytes(table, groups),
                                      candidates_footprint(grid, table, size).bytes - reserved);
        if (needed > spare_memory && best.groups == 1 && layout == ValidationLayout::replicated) {
            throw input_error(fmt::format(
                "--layout replicated needs {} more on a rank than it has. Use --layout sharded",
                format_size(needed - spare_memory)));
        }
        if (needed > spare_memory) break;
        best = {groups, spare_memory - needed};
        least_time = time_of(groups);
    }
    return best;
}

std::vector<Outcome> read_finished_tasks(const std::string& folder) {
    std::vector<Outcome> all;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        if (!entry.path().filename().string().starts_with("finished-") ||
            entry.path().has_extension())
            continue;
        std::ranges::move(read_checkpoint_file(entry.path())->get<std::vector<Outcome>>("outcomes"),
                          std::back_inserter(all));
    }
    return all;
}

/// One group's work. Its files take their names from its first task, which no earlier run has
/// finished, so they replace nothing that counts.
class GroupWorker {
public:
    GroupWorker(const FoldTasks& work, Context context, Team& team, FoldTables& tables,
                Index first_task)
        : work_(work),
          context_(context),
          team_(team),
          tables_(tables),
          name_(first_task),
          writer_(work.folder, first_task, team.communicator().rank()) {}

    /// Collective over the group.
    void run(Index task) {
        const Index fold = task % work_.folds.count();
        std::optional<Checkpoints> branch;
        if (context_.checkpoints != nullptr)
            branch.emplace(*context_.checkpoints, team_, fmt::format("task-{}", task),
                           [this] { save(); });
        const Checkpoints::BeforeSaving flush(branch ? &*branch : nullptr, [this] {
            team_.communicator().agree([this] { sync(); });
        });
        // Candidates share a fold's random numbers, so that chance does not decide between them.
        Context own{.log = context_.log,
                    .random = context_.random.stream("fold").stream(fold),
                    .spare_memory = context_.spare_memory,
                    .checkpoints = branch ? &*branch : nullptr,
                    .spreads_model = true,
                    .is_agreed = true};
        tables_.turn_to(fold);
        const bool keeps = fold < work_.folds.shown();
        PredictionSink sink;
        if (keeps && branch) sink.writer = &writer_;
        if (keeps && work_.held != nullptr) sink.held = &(*work_.held)[task];
        Outcome outcome = fit_fold(own, work_.grid.learner(task / work_.folds.count()), tables_,
                                   work_.loss, sink);
        outcome.task = task;
        if (team_.communicator().is_root()) finished_.push_back(std::move(outcome));
        if (branch) branch->finish_branch();
    }

    /// Only the root has any.
    std::vector<Outcome> take_outcomes() { return std::move(finished_); }

    /// Puts this rank's predictions on the disk.
    void sync() const { writer_.sync(); }

    /// On the root, once all the group's ranks have called `sync`.
    void save() {
        if (std::exchange(saved_, finished_.size()) == finished_.size()) return;
        Record record;
        record.set("outcomes", finished_);
        write_checkpoint_file(fmt::format("{}/finished-{}", work_.folder, name_), record);
    }

private:
    const FoldTasks& work_;
    Context context_;
    Team& team_;
    FoldTables& tables_;
    Index name_;
    PredictionWriter writer_;
    std::vector<Outcome> finished_;
    std::size_t saved_ = 0;
};

/// Collective. `tables` are those of this rank's group.
std::vector<Outcome> work_through(const FoldTasks& work, const Context& context,
                                  std::span<const Index> waiting, Team& team, FoldTables& tables) {
    const Communicator& world = work.table.communicator();
    const Index all = work.grid.size() * work.folds.count();
    const Index earlier = all - std::ssize(waiting);
    Progress progress(context.log, "fit", all, Progress::Length::exact, earlier);
    TaskQueue queue(world, team, std::ssize(waiting));
    std::optional<GroupWorker> worker;
    const auto failure = failure_of([&] {
        while (const std::optional<Index> place = queue.next()) {
            progress.update(static_cast<double>(earlier + *place));
            if (!worker) worker.emplace(work, context, team, tables, waiting[*place]);
            worker->run(waiting[*place]);
        }
    });
    queue.close();
    tables.restore();
    // A group that ran out of tasks must save too, if another has stopped.
    const bool stops = world.combined(failure && failure->status() == Status::stopped ? 1 : 0,
                                      Communicator::Operation::max) > 0;
    world.agree([&] {
        if (worker && (stops || !failure)) worker->sync();
    });
    world.agree([&] {
        if (stops && worker && team.communicator().is_root()) worker->save();
        if (failure) throw Error(*failure);
    });
    return world.gather_lists(worker ? worker->take_outcomes() : std::vector<Outcome>());
}

/// The tasks that are left, a fold at a time.
std::vector<Index> waiting_tasks(const FoldTasks& work, const std::vector<Outcome>& finished) {
    const Index folds = work.folds.count();
    std::vector<bool> is_done(work.grid.size() * folds);
    for (const Outcome& outcome : finished) is_done.at(outcome.task) = true;
    std::vector<Index> waiting;
    for (Index fold = 0; fold < folds; ++fold) {
        for (Index candidate = work.grid.size() - 1; candidate >= 0; --candidate) {
            if (!is_done[candidate * folds + fold]) waiting.push_back(candidate * folds + fold);
        }
    }
    return waiting;
}

std::vector<Outcome> run_in_groups(const FoldTasks& work, Context context,
                                   std::vector<Index> waiting) {
    const Communicator& world = work.table.communicator();
    const GroupPlan plan = world.from_root([&] {
        return plan_groups(work.grid, work.table, work.options.layout, std::ssize(waiting),
                           context.spare_memory);
    });
    context.spare_memory = plan.spare_memory;
    if (world.size() > 1) {
        context.log.note(plan.groups > 1
                             ? fmt::format("layout: replicated, with {} of ranks on {}",
                                           counted(plan.groups, "group"),
                                           counted(std::ssize(waiting), "fit"))
                             : fmt::format("layout: sharded, with all ranks on each of {}",
                                           counted(std::ssize(waiting), "fit")));
    }
    if (plan.groups == 1) {
        FoldTables tables = work.resident != nullptr ? FoldTables(*work.resident, work.folds)
                                                     : FoldTables(work.table, work.folds);
        return work_through(work, context, waiting, work.table.team(), tables);
    }
    // Grids mostly rise in cost, and the long tasks should not come last.
    std::ranges::stable_sort(waiting, {}, [&](Index task) { return -(task / work.folds.count()); });
    Team team = work.table.team().split(part_with(world.rank(), plan.groups, world.size()));
    const std::unique_ptr<ResidentTable> copy = deal_to_groups(work.table, plan.groups, team);
    const Folds folds(*copy, work.options.folds, work.fold_random);
    FoldTables tables(*copy, folds);
    return work_through(work, context, waiting, team, tables);
}

}  // namespace

std::vector<Outcome> FoldTasks::run(Context& context) const {
    std::vector<Outcome> outcomes;
    if (!folder.empty())
        outcomes = table.communicator().from_root([&] { return read_finished_tasks(folder); });
    if (const std::vector<Index> waiting = waiting_tasks(*this, outcomes); !waiting.empty())
        std::ranges::move(run_in_groups(*this, context, waiting), std::back_inserter(outcomes));
    std::ranges::sort(outcomes, {}, &Outcome::task);
    return outcomes;
}

Index group_bytes(const Grid& grid, const Table& table, ValidationOptions::Layout layout,
                  Index tasks) {
    constexpr Index plenty = Index{1} << 60;
    const int ranks = table.partition().ranks();
    const GroupPlan plan = plan_groups(grid, table, layout, tasks, plenty);
    const auto caches_on = [&](Index count) {
        return candidates_footprint(grid, table, static_cast<int>(count)).cache_bytes;
    };
    return plenty - plan.spare_memory + caches_on(ranks / plan.groups) - caches_on(ranks);
}

Footprint candidates_footprint(const Grid& grid, const Table& table, int ranks) {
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

}  // namespace shoal
