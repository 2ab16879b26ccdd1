#pragma once

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Collective. Gives each rank the rows that it wants of an array, whichever ranks hold them.
Array read_together(const Communicator& ranks, const LongArray& array, Range wanted);

}  // namespace shoal
