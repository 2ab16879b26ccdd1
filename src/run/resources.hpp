#pragma once

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// What the machine, the cgroup and SLURM leave to this rank.
struct Resources {
    Index threads = 1;  ///< This rank's share of the cores that it may run on
    double cores = 1;   ///< That share, before it is rounded down and raised to at least 1
    Index memory = 0;   ///< In bytes: the least over all ranks, so that all make the same plan
};

/// Collective.
Resources find_resources(const Communicator& communicator);

/// The most memory that this process has held so far.
Index peak_resident_bytes();

/// An environment variable, if it is a whole number above 0.
std::optional<Index> positive_variable(const char* name);

/// Whether standard error ends on a terminal, directly or through a local `mpirun`.
bool errors_reach_terminal();

}  // namespace shoal
