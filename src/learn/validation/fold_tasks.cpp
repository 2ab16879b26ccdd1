#include "learn/validation/fold_tasks.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "learn/scores.hpp"
#include "learn/validation/group_plan.hpp"
#include "parallel/shares.hpp"
#include "parallel/task_queue.hpp"
#include "run/checkpoint_file.hpp"
#include "run/checkpoints.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/dealing.hpp"

namespace shoal {
namespace {

constexpr std::string_view finished_prefix = "finished-";

/// The outcomes that earlier runs have saved of the tasks with these numbers.
std::vector<Outcome> read_finished_tasks(const std::string& folder, Range numbers) {
    std::vector<Outcome> all;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        const std::string name = entry.path().filename();
        if (!name.starts_with(finished_prefix)) continue;
        const Index first_task = parse_integer(name.substr(finished_prefix.size())).value_or(-1);
        if (first_task < numbers.begin || first_task >= numbers.end) continue;
        std::ranges::move(read_checkpoint_file(entry.path())->get<std::vector<Outcome>>("outcomes"),
                          std::back_inserter(all));
    }
    return all;
}

/// One group's work. Its files take their names from its first task, which no earlier run has
/// finished, so they replace nothing that counts.
class GroupWorker {
public:
    GroupWorker(Context context, Team& team, TaskRunner& runner, TaskStore& store, Index first_task)
        : context_(context),
          team_(team),
          runner_(runner),
          store_(store),
          name_(first_task),
          writer_(store.folder(), first_task, team.communicator().rank()) {}

    /// Collective over the group.
    void run(const FoldTask& task) {
        std::optional<Checkpoints> branch;
        if (context_.checkpoints != nullptr)
            branch.emplace(*context_.checkpoints, team_, fmt::format("task-{}", task.number),
                           [this] { save(); });
        const Checkpoints::BeforeSaving flush(branch ? &*branch : nullptr, [this] {
            team_.communicator().agree([this] { sync(); });
        });
        const Context own{.log = context_.log,
                          .random = context_.random,
                          .spare_memory = context_.spare_memory,
                          .checkpoints = branch ? &*branch : nullptr,
                          .spreads_model = true,
                          .is_agreed = true};
        PredictionSink sink;
        if (task.keeps_predictions && branch) sink.writer = &writer_;
        if (task.keeps_predictions && !branch) sink.held = &store_.held(task.number);
        Outcome outcome = runner_.run(own, task, sink);
        outcome.task = task.number;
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
        write_checkpoint_file(fmt::format("{}/{}{}", store_.folder(), finished_prefix, name_),
                              record);
    }

private:
    Context context_;
    Team& team_;
    TaskRunner& runner_;
    TaskStore& store_;
    Index name_;
    PredictionWriter writer_;
    std::vector<Outcome> finished_;
    std::size_t saved_ = 0;
};

/// Collective over `world`. `table` is that of this rank's group.
std::vector<Outcome> work_through(const TaskList& list, std::span<const FoldTask> waiting,
                                  const Context& context, TaskStore& store,
                                  const Communicator& world, const Table& table,
                                  ResidentTable* resident) {
    Team& team = table.team();
    const std::unique_ptr<TaskRunner> runner = list.make_runner(table, resident);
    const Index earlier = std::ssize(list.tasks) - std::ssize(waiting);
    Progress progress(context.log, std::string(list.noun), std::ssize(list.tasks),
                      Progress::Length::exact, earlier);
    TaskQueue queue(world, team, std::ssize(waiting));
    std::optional<GroupWorker> worker;
    const auto failure = failure_of([&] {
        while (const std::optional<Index> place = queue.next()) {
            progress.update(static_cast<double>(earlier + *place));
            if (!worker) worker.emplace(context, team, *runner, store, waiting[*place].number);
            worker->run(waiting[*place]);
        }
    });
    queue.close();
    runner->restore();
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

std::vector<Outcome> run_in_groups(const TaskList& list, std::vector<FoldTask> waiting,
                                   Context context, const Validation& validation,
                                   TaskStore& store) {
    const Table& table = validation.table;
    const Communicator& world = table.communicator();
    const GroupPlan plan = world.from_root([&] {
        std::set<Index> candidates;
        for (const FoldTask& task : waiting) candidates.insert(task.candidate);
        return plan_groups(validation.grid, table, validation.options,
                           {.tasks = std::ssize(waiting),
                            .candidates = std::ssize(candidates),
                            .uses_shortcut = list.uses_shortcut},
                           context.spare_memory);
    });
    context.spare_memory = plan.spare_memory;
    if (world.size() > 1) {
        const std::string tasks = counted(std::ssize(waiting), list.noun);
        context.log.note(plan.groups > 1
                             ? fmt::format("layout: replicated, with {} of ranks on {}",
                                           counted(plan.groups, "group"), tasks)
                             : fmt::format("layout: sharded, with all ranks on each of {}", tasks));
    }
    if (plan.groups == 1)
        return work_through(list, waiting, context, store, world, table, validation.resident);
    // Grids mostly rise in cost, and the long tasks should not come last.
    std::ranges::stable_sort(waiting, {}, [](const FoldTask& task) {
        return std::pair(task.outer_fold, -task.candidate);
    });
    Team team = table.team().split(part_with(world.rank(), plan.groups, world.size()));
    const std::unique_ptr<ResidentTable> copy = deal_to_groups(table, team);
    return work_through(list, waiting, context, store, world, *copy, copy.get());
}

}  // namespace

TaskStore::TaskStore(const Context& context) {
    if (context.checkpoints == nullptr) return;
    folder_ = context.checkpoints->open_folder();
    is_from_earlier_run_ = context.checkpoints->resumed();
}

RowMap TaskStore::predictions_of(std::span<const Outcome> fits, const Table& table) {
    const RowOutput output = raw_prediction(table.schema().classes());
    if (folder_.empty()) {
        std::vector<const Vector*> lists;
        for (const Outcome& fit : fits) lists.push_back(&held(fit.task));
        return held_predictions(table, lists, output);
    }
    std::vector<PredictionRun> runs;
    for (const Outcome& fit : fits)
        std::ranges::copy(fit.predictions.runs, std::back_inserter(runs));
    if (is_from_earlier_run_) check_predictions(table.communicator(), folder_, runs);
    return stored_predictions(table, folder_, runs, output);
}

void TaskList::add_grid(Index first, Index candidates, Index folds,
                        Index folds_that_keep_predictions, Index outer_fold) {
    for (Index fold = 0; fold < folds; ++fold) {
        for (Index candidate = candidates - 1; candidate >= 0; --candidate) {
            tasks.push_back({.number = first + candidate * folds + fold,
                             .candidate = candidate,
                             .fold = fold,
                             .outer_fold = outer_fold,
                             .keeps_predictions = fold < folds_that_keep_predictions});
        }
    }
}

std::vector<Outcome> TaskList::run(const Context& context, const Validation& validation,
                                   TaskStore& store) const {
    std::vector<Outcome> outcomes;
    if (!store.folder().empty() && !tasks.empty()) {
        const auto ends = std::ranges::minmax(tasks, {}, &FoldTask::number);
        outcomes = validation.table.communicator().from_root([&] {
            return read_finished_tasks(store.folder(), {ends.min.number, ends.max.number + 1});
        });
    }
    std::ranges::sort(outcomes, {}, &Outcome::task);
    std::vector<FoldTask> waiting = tasks;
    std::erase_if(waiting, [&](const FoldTask& task) {
        return std::ranges::binary_search(outcomes, task.number, {}, &Outcome::task);
    });
    if (waiting.empty()) return outcomes;
    std::ranges::move(run_in_groups(*this, std::move(waiting), context, validation, store),
                      std::back_inserter(outcomes));
    std::ranges::sort(outcomes, {}, &Outcome::task);
    return outcomes;
}

Outcome FoldFitter::run(Context context, const FoldTask& task, PredictionSink sink) {
    // Candidates share a fold's random numbers, so that chance does not decide between them.
    context.random = context.random.stream("fold").stream(task.fold);
    tables_.turn_to(task.fold);
    return fit_fold(context, validation_.grid.learner(task.candidate), tables_, validation_.loss,
                    sink);
}

}  // namespace shoal
