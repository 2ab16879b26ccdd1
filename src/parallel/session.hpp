#pragma once

#include <functional>

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Initialises MPI for a process that is all shoal's.
void start_mpi();

/// Prints the error as the program's last word.
void print_failure(const Error& failure);

/// Runs `program` between the start and the end of MPI, and returns the exit status.
///
/// An `Error` that all ranks throw is printed once. Anything else that escapes, and an `Error` that
/// the other ranks do not share, is printed with its rank and aborts the job, so that nothing
/// hangs.
int run_with_mpi(const std::function<void(const Communicator& world)>& program);

/// The same for a process that no launcher has started. MPI stays untouched.
int run_alone(const std::function<void(const Communicator& world)>& program);

}  // namespace shoal
