#pragma once

#include "shoal/methods/embeddings.hpp"

namespace shoal::embeddings {

void describe_landmarks(OptionList& options, std::optional<Index>& landmarks);

/// The number of landmarks for a table. Throws an `Error` if they are too few for `components`.
Index count_landmarks(const Table& table, std::optional<Index> asked, Index components);

/// The footprint of a fit with this many landmarks.
Footprint landmark_footprint(const Table& table, Index landmarks);

/// Collective. A random sample of the rows of positive weight, in table order. Sets `landmarks` and
/// `exact` in the metrics.
Matrix choose_landmarks(const Context& context, const Table& table, Index count, Index components,
                        Record& metrics);

/// From rows to their similarities with the model's landmarks, in double.
RowMap similarities(const LandmarkEmbedding::Model& model);

/// The similarities of the landmarks to each other. Throws an `Error` if they overflow.
Matrix similarities_of_landmarks(const LandmarkEmbedding::Model& model);

}  // namespace shoal::embeddings
