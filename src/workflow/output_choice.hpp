#pragma once

#include "shoal/table/row_map.hpp"
#include "shoal/workflow/call.hpp"

// `--outputs`: which of a method's outputs go to /rows.

namespace shoal::workflow {

/// Throws an `Error` if the option is given where there is nothing to choose from.
void require_use_for_outputs(const CommonOptions& options, std::string_view command);

/// Throws an `Error` if the option names an output that is not among `offered`.
void require_known_outputs(const CommonOptions& options, const std::vector<std::string>& offered);

/// The map with only the outputs that the option names, if it is given.
RowMap chosen_outputs(const CommonOptions& options, RowMap map);

}  // namespace shoal::workflow
