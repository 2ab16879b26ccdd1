#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

/// A learner whose first output becomes the features of the next.
struct Step {
    std::unique_ptr<Learner> learner;
    std::string columns;  ///< The columns that the step acts on, as "a+b". Empty: all
};

/// A pipeline: a learner that fits each step on the output of the steps before it, and then the
/// method. Its options are the method's, plus the steps' under keys such as `poly.degree`. A second
/// step of the same kind has the prefix `poly2`.
std::unique_ptr<Learner> with_steps(std::vector<Step> steps, std::unique_ptr<Learner> method);

/// Whether a saved model has steps, and so needs `load_pipeline`.
bool has_steps(const Record& saved);

/// `load_step` loads a saved model of any method.
std::unique_ptr<Model> load_pipeline(
    const Record& saved, Schema schema, const Learner& method,
    const std::function<std::unique_ptr<Model>(const Record&)>& load_step);

}  // namespace shoal
