#include "run/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>

#include "run/resources.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// SLURM before 23.02 does not put the end in the environment.
std::optional<double> ask_squeue(Index job) {
    // The last job of an array has the array's own number, and then its other jobs are listed too.
    const std::string command =
        fmt::format("timeout 20 squeue --noheader --jobs={} --format='%A %L' 2>/dev/null", job);
    const auto close = [](std::FILE* pipe) { pclose(pipe); };
    const std::unique_ptr<std::FILE, decltype(close)> answer(
        popen(command.c_str(), "r"), close);  // NOLINT(cert-env33-c): no user's text is in it
    std::array<char, 128> line{};
    while (answer && std::fgets(line.data(), line.size(), answer.get()) != nullptr) {
        const std::vector<std::string> words = split(split(line.data(), '\n').front(), ' ');
        if (words.size() == 2 && parse_integer(words[0]) == job)
            return parse_duration(words[1]);  // not UNLIMITED
    }
    return std::nullopt;
}

}  // namespace

std::optional<double> seconds_left_in_slurm_job() {
    if (const auto end = positive_variable("SLURM_JOB_END_TIME"))
        return std::max(0.0, std::difftime(*end, std::time(nullptr)));
    const auto job = positive_variable("SLURM_JOB_ID");
    return job ? ask_squeue(*job) : std::nullopt;
}

void require_mpi_from_srun(std::optional<int> ranks) {
    const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
    // mpirun has srun start one daemon a node, and its ranks inherit that step's count.
    const Index tasks =
        is_set("OMPI_COMM_WORLD_SIZE") ? 1 : positive_variable("SLURM_STEP_NUM_TASKS").value_or(1);
    const bool are_apart =
        ranks ? *ranks == 1
              : std::ranges::none_of(std::array{"PMIX_RANK", "PMI_RANK", "PMI_FD"}, is_set);
    if (tasks == 1 || !are_apart) return;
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
