#pragma once

#include "learn/validation/fold_fit.hpp"
#include "learn/validation/parameter_grid.hpp"

// The fits of a cross-validation, as tasks that groups of ranks take as they become free.

namespace shoal {

/// What all fits of a cross-validation share.
struct Validation {
    const ParameterGrid& grid;
    const ValidationOptions& options;
    std::optional<LossFunction> loss;
    const Table& table;
    ResidentTable* resident;  ///< The same table, if it is in memory. Its rows move meanwhile.
    Random fold_random;

    /// Whether a candidate's loss is that of all its out-of-fold predictions together, since a fold
    /// is too small to have one.
    bool pools(const Folds& folds) const {
        return loss && needs_many_rows(*loss) && folds.leaves_one_out();
    }
};

struct FoldTask {
    Index number = 0;  ///< Names its files, and so is unique in the job
    Index candidate = 0;
    Index fold = 0;
    Index outer_fold = 0;  ///< Within whose training rows it works, if the folds are nested
    bool keeps_predictions = false;
};

/// Does one group's tasks, on that group's table. All its functions are collective over the group.
class TaskRunner {
public:
    TaskRunner() = default;
    TaskRunner(const TaskRunner&) = delete;
    TaskRunner& operator=(const TaskRunner&) = delete;
    virtual ~TaskRunner() = default;

    /// The context has the job's random numbers, and the task's own checkpoint.
    virtual Outcome run(Context context, const FoldTask& task, PredictionSink sink) = 0;

    /// Puts the table's rows back in their order.
    virtual void restore() = 0;
};

/// Where the tasks keep what must outlast them.
class TaskStore {
public:
    /// Collective.
    explicit TaskStore(const Context& context);

    /// Beside the checkpoint. Empty if there is none, and the predictions are then `held`.
    const std::string& folder() const { return folder_; }
    Vector& held(Index task) { return held_[task]; }

    /// Collective. Gives each row of the table its prediction by the first of `fits` that tests it.
    RowMap predictions_of(std::span<const Outcome> fits, const Table& table);

private:
    std::string folder_;
    bool is_from_earlier_run_ = false;
    std::map<Index, Vector> held_;  // by task, the predictions that this rank has made
};

/// Tasks of which none needs another's outcome.
struct TaskList {
    std::string_view noun;  ///< For the log
    /// In the order that suits a single group: a fold at a time. No other list has a number between
    /// the least and the largest of these.
    std::vector<FoldTask> tasks;
    bool uses_shortcut = false;  ///< Whether a task is a whole cross-validation by the shortcut

    /// Collective over a group, with its table, and the same again if that is in memory.
    std::function<std::unique_ptr<TaskRunner>(const Table&, ResidentTable*)> make_runner;

    /// Adds each candidate on each fold. Their numbers go on from `first`, a candidate at a time.
    void add_grid(Index first, Index candidates, Index folds, Index folds_that_keep_predictions,
                  Index outer_fold = 0);

    /// Collective. Does the tasks that no earlier run has finished. Returns the outcomes of all, in
    /// the order of their numbers.
    std::vector<Outcome> run(const Context& context, const Validation& validation,
                             TaskStore& store) const;
};

/// Fits a task's candidate on its fold.
class FoldFitter final : public TaskRunner {
public:
    FoldFitter(const Validation& validation, const Table& table, ResidentTable* resident,
               Folds folds)
        : validation_(validation), folds_(std::move(folds)), tables_(table, resident, folds_) {}

    Outcome run(Context context, const FoldTask& task, PredictionSink sink) override;
    void restore() override { tables_.restore(); }

private:
    const Validation& validation_;
    Folds folds_;
    FoldTables tables_;
};

}  // namespace shoal
