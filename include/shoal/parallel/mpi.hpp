#pragma once

#include <mpi.h>

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Collective. Works on a duplicate of `comm`, so that shoal's messages never meet the caller's.
Communicator make_communicator(MPI_Comm comm);

/// `MPI_COMM_NULL` for `Communicator::alone`.
MPI_Comm native(const Communicator& communicator);

}  // namespace shoal
