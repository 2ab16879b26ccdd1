#pragma once

#include "learn/validation/fold_tasks.hpp"

namespace shoal {

/// Nested cross-validation. Each outer fold chooses a candidate by cross-validation of its training
/// rows, fits that on all of them, and tests it on rows that had no say in the choice.
///
/// Each stage is one list of tasks for all outer folds together: the choices that a shortcut can
/// make, the fits of each candidate on each inner fold of the others, and the chosen candidates'
/// tests. While this object lives, the job's checkpoints keep what it has found.
class NestedValidation {
public:
    /// Collective, and does all the work. Its tasks take the numbers from `first_task` on.
    NestedValidation(Context& context, const Validation& validation, Index first_task);

    /// Collective. Sets the metrics whose names begin with `nested_`, and logs the folds' warnings.
    void report(Record& metrics, Log& log) const;

private:
    /// An entry for each outer fold, or none before that stage.
    struct State {
        std::vector<Outcome> choices;
        std::vector<Outcome> tests;

        void serialize(Archive& archive) {
            archive("choices", choices);
            archive("tests", tests);
        }
    };

    std::vector<Outcome> choose_by_shortcut(const Context& context, Index first_task) const;
    void choose_by_fitting(const Context& context, Index first_task);
    std::vector<Outcome> test_choices(const Context& context, Index first_task) const;
    void require_choices() const;

    const Validation& validation_;
    Folds outer_;
    State state_;
    Loop loop_;
};

/// What the nesting adds to a cross-validation's memory. Its `cache_bytes` are for groups of ranks.
/// Throws an `Error` if the table is too small for it.
Footprint nested_footprint(const ParameterGrid& grid, const Table& table,
                           const ValidationOptions& options);

// These do nothing for the metrics of a cross-validation that is not nested.

void summarize_nested(const Record& metrics, Summary& summary);
void headline_nested_error(const Record& metrics, Plots& plots);
void plot_nested(const Record& metrics, Plots& plots);

}  // namespace shoal
