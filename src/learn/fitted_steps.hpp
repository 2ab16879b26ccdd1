#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

/// The chosen columns of a schema, as a step sees them.
Schema chosen_schema(const Schema& schema, const std::vector<Index>& chosen);

/// What a method takes once a step runs before it. Which columns may be categories is left to each
/// step to say.
Traits with_step_before(Traits method, const Traits& step, bool on_all_columns);

/// The models of some steps, in their order.
class FittedSteps {
public:
    explicit FittedSteps(Schema input) : input_(input), output_(std::move(input)) {}

    Index size() const { return std::ssize(stages_); }
    const Schema& input() const { return input_; }
    /// What the last step makes.
    const Schema& output() const { return output_; }
    std::vector<std::string> names() const;
    Traits traits_before(Traits method) const;

    /// `chosen` are the columns of `output()` that the model takes, in rising order. Throws an
    /// `Error` if they are not the model's.
    void add(std::unique_ptr<Model> model, std::vector<Index> chosen, const Traits& next);

    /// From the input to the output. There is at least one step.
    RowMap transform(Precision precision) const;
    /// `made` gives rows like the output. The result takes them back to the input.
    RowMap undo(RowMap made) const;

    /// Each step's model and columns, as `steps/0/...`.
    void save(Archive& archive) const;

private:
    struct Stage {
        std::shared_ptr<const Model> model;
        std::vector<Index> chosen;
        Index input_width;
        std::vector<Column> output;
        Traits next;
    };

    static RowMap map_of(const Stage& stage, Precision precision);

    Schema input_;
    Schema output_;
    std::vector<Stage> stages_;
};

}  // namespace shoal
