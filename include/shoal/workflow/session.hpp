#pragma once

#include <cstdio>
#include <functional>
#include <string>

#include "shoal/parallel/communicator.hpp"
#include "shoal/run/log.hpp"

namespace shoal {

/// Where calls run. The default is this process alone, in silence, and needs no MPI. For several
/// ranks, `make_communicator` in `shoal/parallel/mpi.hpp` takes an `MPI_Comm`.
struct Session {
    Communicator ranks = Communicator::alone();

    /// The first rank writes notes, warnings and progress here, if it is set.
    std::FILE* log = nullptr;

    /// Asked between the steps of a fit that has a checkpoint. If it says yes on any rank, the call
    /// saves, and throws an `Error` of the kind `stop`. The same call then resumes.
    std::function<bool()> should_stop;
    std::string stop_cause = "on request";  ///< For that error's message

    /// Asked often during a call, by any of its threads. If it says yes on any rank, the call gives
    /// up its step without saving, and throws an `Error` of the kind `stop`.
    std::function<bool()> should_abandon;

    /// If it is set, it takes the place of `log`. It must not throw.
    Log::Listener listener;
    Log::Style listener_style = Log::Style::lines;

    /// A limit on a rank's default count of threads, for a host that shares out the cores.
    std::optional<Index> most_threads;
};

/// For a `main` that is all shoal's, and for no other: it starts MPI if a launcher has started the
/// process, installs signal handlers, prints any `Error` once, and returns the exit status.
int run_as_program(const std::function<void(const Session&)>& program);

/// The formats that not every build can read, and this one can.
std::vector<std::string> optional_formats();

}  // namespace shoal
