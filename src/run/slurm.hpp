#pragma once

#include <optional>

// What SLURM says of the job that this process is part of. Outside a job, nothing.

namespace shoal {

/// It may ask the controller, so one rank should call it.
std::optional<double> seconds_left_in_slurm_job();

/// Throws an `Error` if `srun` has started several tasks that cannot find each other. Before MPI
/// starts, `ranks` is not known, and the launcher's variables have to tell.
void require_mpi_from_srun(std::optional<int> ranks);

/// Of such tasks, the one that should say so.
bool is_first_slurm_task();

}  // namespace shoal
