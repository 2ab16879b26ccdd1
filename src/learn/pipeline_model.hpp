#pragma once

#include "learn/fitted_steps.hpp"

namespace shoal {

/// The model that applies the steps, and then `last`.
std::unique_ptr<Model> model_after_steps(FittedSteps steps, std::unique_ptr<Model> last);

/// A model's steps, of which there may be none, and the method's own model behind them.
struct ModelParts {
    FittedSteps steps;
    const Model& method;
};

ModelParts parts_of(const Model& model);

}  // namespace shoal
