#pragma once

#include "shoal/learn/pipeline.hpp"

namespace shoal {

std::vector<Traits> all_methods();

/// A learner with default options. An unknown name is an `Error` that lists the known ones.
std::unique_ptr<Learner> make_learner(std::string_view method);

/// From text such as "poly:degree=3,columns=a+b". Throws an `Error` that says what is allowed.
Step make_step(const std::string& text);

/// The model that `Model::save` stored. `source` names the record in errors.
std::unique_ptr<Model> load_model(const Record& record, const std::string& source);

}  // namespace shoal
