#pragma once

// Names that earlier releases had, so that programs written against them still build. New code
// needs none of this.

#include <optional>
#include <string>
#include <vector>

namespace shoal {

struct Criterion;
struct Schema;
struct TargetedPredictor;

using Aim = TargetedPredictor;
using Figure = Criterion;

/// A method that has `PredictsAnyColumn`'s function under its old name.
template <class M>
concept HasAimAt = requires(const typename M::Model& model, const Schema& schema,
                            const std::string& name, const std::vector<std::string>& names) {
    M::aim_at(model, schema, name, names);
};

}  // namespace shoal
