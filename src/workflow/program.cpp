#include "io/hdf5/crashes.hpp"
#include "io/hdf5/startup.hpp"
#include "io/source/source.hpp"
#include "parallel/session.hpp"
#include "run/launcher.hpp"
#include "run/signals.hpp"
#include "shoal/workflow/session.hpp"

namespace shoal {

int run_as_program(const std::function<void(const Session&)>& program) {
    occupy_standard_streams();
    h5::start_without_cleanup();
    install_signal_handlers();
    const auto run_on = [&](const Communicator& world) {
        if (world.size() == 1) refuse_separate_copies();
        h5::explain_crashes();
        program({world, stderr, stop_was_signalled, "by SIGUSR1"});
    };
    if (is_mpi_rank()) return run_with_mpi(run_on);
    // Separate copies all end, and only the first says why.
    if (const auto refusal = failure_of(refuse_separate_copies); refusal && !is_first_slurm_task())
        return static_cast<int>(refusal->status());
    return run_alone(run_on);
}

std::vector<std::string> optional_formats() {
    return reads_parquet() ? std::vector<std::string>{"parquet"} : std::vector<std::string>();
}

}  // namespace shoal
