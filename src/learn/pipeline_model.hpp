#pragma once

#include "learn/fitted_steps.hpp"

namespace shoal {

/// The model that applies the steps, and then `last`.
std::unique_ptr<Model> model_after_steps(FittedSteps steps, std::unique_ptr<Model> last);

}  // namespace shoal
