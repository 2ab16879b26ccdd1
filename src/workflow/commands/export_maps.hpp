#pragma once

#include "workflow/command.hpp"

namespace shoal::workflow {

/// `export` to a netCDF file: one array of a result, as maps over its grid.
void export_maps(Job& job, Operands operands, const std::string& dataset);

}  // namespace shoal::workflow
