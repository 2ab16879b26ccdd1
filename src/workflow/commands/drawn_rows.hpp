#pragma once

#include "workflow/job.hpp"

namespace shoal::workflow {

/// The work of `generate` and `sample`: writes what the map makes of the row numbers alone.
void write_drawn_rows(Job& job, Index rows, Index columns, Precision precision, const RowMap& map,
                      const std::string& group = "");

}  // namespace shoal::workflow
