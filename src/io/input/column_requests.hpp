#pragma once

#include "io/input/derive/definitions.hpp"
#include "io/source/open_source.hpp"

namespace shoal {

/// What the reader must know of the options, and of the model if there is one.
ColumnRequests column_requests(const DataOptions& options,
                               const std::vector<Definition>& definitions, const DataUse& use);

}  // namespace shoal
