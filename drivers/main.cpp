#include "cli/program.hpp"
#include "io/hdf5/startup.hpp"
#include "parallel/session.hpp"
#include "run/signals.hpp"
#include "shoal/run/log.hpp"

int main(int argc, char** argv) {
    const auto start = shoal::Clock::now();
    const std::vector<std::string> words(argv + 1, argv + argc);
    shoal::h5::start_without_cleanup();
    shoal::install_signal_handlers();
    return shoal::run_with_mpi(
        [&](const shoal::Communicator& world) { shoal::cli::run_program(world, words, start); });
}
