#pragma once

#include "io/input/survey.hpp"

// From a surveyed source to the names, levels and kinds of a table's columns. Both functions add to
// the input's notes and warnings.

namespace shoal {

/// Collective. Builds the schema, and removes the features that must be dropped from `selection`.
Schema describe_columns(const Team& team, Selection& selection, const Survey& survey,
                        const DataOptions& options, const DataUse& use, Input& input);

/// The schema for new rows that are to be predicted by `use.model`.
Schema columns_of_model(const Selection& selection, const Survey& survey, const DataUse& use,
                        Input& input);

}  // namespace shoal
