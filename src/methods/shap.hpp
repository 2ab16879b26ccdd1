#pragma once

#include "learn/explain/explainer.hpp"
#include "learn/pipeline_model.hpp"

namespace shoal {

/// Exact SHAP values of a model's input columns, for the methods and steps that have them.
///
/// A step that makes each of its columns from one input column only regroups the players. A linear
/// method may also follow steps that mix columns, as long as they do so linearly.
class Shap {
public:
    /// Throws an `Error` that names the method or the step that has no exact values. The model must
    /// outlive this object and its explainers.
    explicit Shap(const Model& model);

    /// What an explainer takes on a rank, besides the small arrays of the model.
    Footprint footprint(const Table& table) const;

    /// Collective. `memory` is what a rank may spend on trees.
    Explainer explainer(const Table& table, Index memory) const;

private:
    ModelParts parts_;
    Index columnwise_steps_ = 0;  // how many steps at the front keep the columns apart
    Players players_;             // of the columns that those steps make
};

}  // namespace shoal
