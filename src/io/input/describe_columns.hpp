#pragma once

#include "io/input/survey.hpp"

// From a surveyed source to the names, levels and kinds of a table's columns. Both functions add to
// the input's notes and warnings.

namespace shoal {

/// Collective. Takes the features that cannot stay out of the selection.
Schema describe_columns(const Team& team, Selection& selection, const Survey& survey,
                        const DataOptions& options, const DataUse& use, Input& input);

/// For the new rows of `use.model`.
Schema columns_of_model(const Selection& selection, const Survey& survey, const DataUse& use,
                        Input& input);

}  // namespace shoal
