#pragma once

#include "workflow/commands/data_command.hpp"

namespace shoal::workflow {

/// A command that fits a learner, with any steps before it, and writes its result.
class FittingCommand : public DataCommand {
public:
    /// With no method, it serves the help only.
    explicit FittingCommand(const std::string& method);

    std::vector<OptionGroup> option_groups() const override;
    void run(Job& job, Operands operands) final;

private:
    virtual ResultKind kind() const { return ResultKind::fit; }

    /// What is fitted in the place of the method and its steps.
    virtual std::unique_ptr<Learner> wrap(std::unique_ptr<Learner> learner) const {
        return learner;
    }

    void fit_and_write(Job& job, const Learner& learner, Input& input,
                       std::map<std::string, std::string> identity) const;
    /// Writes `/rows` and `/sample`, and adds the metrics that come of that pass.
    void write_training_rows(Job& job, const Context& context, const Input& input,
                             const Model& model, ResultSink& writer, Record& metrics) const;
    void add_agreement(const Record& agreement, Record& metrics) const;

    std::unique_ptr<Learner> method_;
    Record from_input_;  // what new rows must be read with
    Words steps_;
    OptionList step_list_;
};

}  // namespace shoal::workflow
