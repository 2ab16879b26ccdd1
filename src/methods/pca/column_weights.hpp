#pragma once

#include "shoal/core/options.hpp"
#include "shoal/table/schema.hpp"

namespace shoal::pca {

/// The AXIS of `cos:AXIS`. Nothing for any other form of --column-weights.
std::optional<std::string> cosine_axis(const WordOrDataset& option);

/// A weight for each feature: ones, unless the option is given.
Vector column_weights(const Schema& schema, const WordOrDataset& option);

}  // namespace shoal::pca
