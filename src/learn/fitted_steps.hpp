#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

/// The chosen columns of a schema, as a step sees them.
Schema chosen_schema(const Schema& schema, const std::vector<Index>& chosen);

/// The traits of a method with `step` in front of it. The result accepts categories, since each
/// step checks its own columns for them.
Traits with_step_before(Traits method, const Traits& step, bool on_all_columns);

/// The models of some steps, in their order.
class FittedSteps {
public:
    struct Stage {
        std::shared_ptr<const Model> model;
        std::vector<Index> chosen;
        Index input_width;
        std::vector<Column> output;
        Traits next;
    };

    explicit FittedSteps(Schema input) : input_(input), output_(std::move(input)) {}

    Index size() const { return std::ssize(stages_); }
    std::span<const Stage> stages() const { return stages_; }
    const Schema& input() const { return input_; }
    /// The schema of the last step's output.
    const Schema& output() const { return output_; }
    std::vector<std::string> names() const;

    /// Makes each step give sparse rows only if what follows it takes them. Returns the traits of
    /// the steps and the method together.
    Traits put_before(Traits method);

    /// Appends a step. `chosen` are the columns of `output()` that the model takes, in ascending
    /// order. Throws an `Error` if they do not match the model's schema.
    void add(std::unique_ptr<Model> model, std::vector<Index> chosen, const Traits& next);

    /// The map that applies all steps. There must be at least one.
    RowMap transform(Precision precision) const { return transform({0, size()}, precision); }
    /// The same for a run of them.
    RowMap transform(Range steps, Precision precision) const;
    /// Follows `made`, whose rows have the output schema, with the inverse of each step, last
    /// first.
    RowMap undo(RowMap made) const;

    /// Each step's model and columns, as `steps/0/...`.
    void save(Archive& archive) const;

private:
    static RowMap map_of(const Stage& stage, Precision precision);

    Schema input_;
    Schema output_;
    std::vector<Stage> stages_;
};

}  // namespace shoal
