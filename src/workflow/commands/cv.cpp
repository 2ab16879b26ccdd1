#include "shoal/learn/cross_validation.hpp"

#include "workflow/commands/fitting_command.hpp"

namespace shoal::workflow {
namespace {

class CrossValidate final : public FittingCommand {
public:
    explicit CrossValidate(const std::string& method) : FittingCommand(method) {
        options_.describe(own_list());
    }

private:
    ResultKind kind() const override { return ResultKind::cross_validation; }

    std::unique_ptr<Learner> wrap(std::unique_ptr<Learner> learner) const override {
        return cross_validated(std::move(learner), options_);
    }

    ValidationOptions options_;
};

}  // namespace

CommandEntry cv_command() {
    return {{.name = "cv",
             .operands = "METHOD DATA... -o RESULT",
             .purpose = "Estimates the test error of each candidate, and fits the best on all rows",
             .examples =
                 "mpirun -n 8 shoal cv forest data.h5 --target y --grid mtry=2,4,8 -o forest.h5\n"
                 "shoal cv kmeans data.h5 --step standardize --grid k=2..10 -o clusters.h5",
             .takes_method = true},
            make_with_method<CrossValidate>};
}

}  // namespace shoal::workflow
