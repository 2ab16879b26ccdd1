#pragma once

#include "shoal/methods/embeddings.hpp"

namespace shoal::embeddings {

void describe_landmarks(OptionList& options, std::optional<Index>& landmarks);

/// How many a table gets. Throws an `Error` if they are too few for the components.
Index count_landmarks(const Table& table, std::optional<Index> asked, Index components);

/// The memory of a fit with so many.
Footprint landmark_footprint(const Table& table, Index landmarks);

/// Collective. A keyed sample of the rows with weight, in their order. Sets `landmarks` and `exact`
/// in the metrics.
Matrix choose_landmarks(const Context& context, const Table& table, Index count, Index components,
                        Record& metrics);

/// From rows to their similarities with the model's landmarks, in double.
RowMap similarities(const LandmarkEmbedding::Model& model);

/// Those of the landmarks themselves. Throws an `Error` if they overflow.
Matrix similarities_of_landmarks(const LandmarkEmbedding::Model& model);

}  // namespace shoal::embeddings
