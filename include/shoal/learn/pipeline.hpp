#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

/// A learner whose first output becomes the features of the next.
struct Step {
    std::unique_ptr<Learner> learner;
    std::string columns;  ///< Those that it acts on, as "a+b". Empty: all
};

/// A learner that fits each step on what the steps before make of the rows, and then the method.
/// Its options are the method's, and the steps' under keys such as `poly.degree`. The second step
/// of one kind is `poly2`.
std::unique_ptr<Learner> with_steps(std::vector<Step> steps, std::unique_ptr<Learner> method);

/// Whether a saved model has steps, and so needs `load_pipeline`.
bool has_steps(const Record& saved);

/// `load_step` loads a saved model of any method.
std::unique_ptr<Model> load_pipeline(
    const Record& saved, Schema schema, const Learner& method,
    const std::function<std::unique_ptr<Model>(const Record&)>& load_step);

}  // namespace shoal
