#pragma once

// How this process was started, as its environment shows.

namespace shoal {

/// Whether a launcher has started it as a rank of an MPI job.
bool is_mpi_rank();

/// Throws an `Error` if `srun` has started several tasks, and this one finds itself without the
/// others. They would each do the whole job, and write over each other's result.
void refuse_separate_copies();

/// Of such tasks, the one that should say so.
bool is_first_slurm_task();

}  // namespace shoal
