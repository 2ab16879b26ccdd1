#pragma once

#include <optional>

// What SLURM says of the job that this process is part of. Outside a job, nothing.

namespace shoal {

/// Infinite, if the job has no limit. It asks the controller, so one rank should call it.
std::optional<double> seconds_left_in_slurm_job();

}  // namespace shoal
