#include "run/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "run/resources.hpp"
#include "shoal/core/error.hpp"

namespace shoal {
namespace {

bool is_set(const char* variable) {
    return std::getenv(variable) != nullptr;
}

/// mpirun has srun start one daemon on each node, so its ranks also inherit that step's variables.
bool is_under_mpirun() {
    return is_set("OMPI_COMM_WORLD_SIZE");
}

/// In `srun --pty bash` or `salloc`, the step's task is a shell at a terminal. What is typed there
/// inherits the task's variables, but is no task.
bool is_typed_in_allocation() {
    const std::optional<Index> task = positive_variable("SLURM_TASK_PID");
    std::error_code unknown;
    return task && *task != getpid() &&
           std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", *task), unknown)
               .string()
               .starts_with("/dev/pts/");
}

}  // namespace

bool is_mpi_rank() {
    // PMIx, PMI and Cray's launchers set the first few. SHOAL_MPI stands in for any other's.
    constexpr std::array marks{"PMIX_RANK", "PMI_RANK", "PMI_FD", "PALS_RANKID", "ALPS_APP_PE"};
    return is_under_mpirun() || is_set("SHOAL_MPI") ||
           (std::ranges::any_of(marks, is_set) && !is_typed_in_allocation());
}

void refuse_separate_copies() {
    const Index tasks = positive_variable("SLURM_STEP_NUM_TASKS").value_or(1);
    if (tasks == 1 || is_under_mpirun() || is_typed_in_allocation()) return;
    throw input_error(
        fmt::format("srun has started {} separate copies of shoal, and not one MPI job. Use srun "
                    "--mpi=pmix, or another of the kinds that "
                    "srun --mpi=list shows and your MPI knows, or mpirun. If the copies are meant "
                    "to be separate, unset SLURM_STEP_NUM_TASKS",
                    tasks));
}

bool is_first_slurm_task() {
    return !positive_variable("SLURM_PROCID");
}

}  // namespace shoal
