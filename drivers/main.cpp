#include <fmt/format.h>

#include "cli/program.hpp"
#include "io/hdf5/crashes.hpp"
#include "io/hdf5/startup.hpp"
#include "parallel/session.hpp"
#include "run/signals.hpp"
#include "run/slurm.hpp"
#include "shoal/run/log.hpp"

int main(int argc, char** argv) {
    const auto start = shoal::Clock::now();
    const std::vector<std::string> words(argv + 1, argv + argc);
    shoal::h5::start_without_cleanup();
    shoal::install_signal_handlers();
    // MPI may abort as it starts in such a job, so the first look comes before that.
    if (const auto refusal =
            shoal::failure_of([] { shoal::require_mpi_from_srun(std::nullopt); })) {
        if (shoal::is_first_slurm_task()) fmt::print(stderr, "shoal: error: {}\n", refusal->what());
        return static_cast<int>(refusal->status());
    }
    return shoal::run_with_mpi([&](const shoal::Communicator& world) {
        shoal::require_mpi_from_srun(world.size());
        shoal::h5::explain_crashes();
        shoal::cli::run_program(world, words, start);
    });
}
