#include "parallel/session.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "shoal/core/text.hpp"
#include "shoal/parallel/mpi.hpp"

namespace shoal {
namespace {

/// Whether all ranks get here soon. `meeting` carries no other traffic, so a rank that waits in
/// some collective cannot be mistaken for one that has arrived.
bool all_ranks_arrive(const Communicator& meeting) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(native(meeting), &request);
    while (std::chrono::steady_clock::now() < deadline) {
        int arrived = 0;
        MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
        if (arrived != 0) return true;
        std::this_thread::sleep_for(1ms);
    }
    return false;
}

}  // namespace

void print_failure(const Error& failure) {
    print_to(stderr,
             fmt::format("shoal: {}{}\n", failure.kind() == ErrorKind::stop ? "" : "error: ",
                         printable(failure.what(), true)));
}

namespace {

void abort_job(const Communicator& world, const char* cause, Status status) {
    print_to(stderr,
             fmt::format("shoal: error: on rank {}: {}\n", world.rank(), printable(cause, true)));
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
}

Status run_program(const std::function<void(const Communicator&)>& program) {
    const Communicator world = make_communicator(MPI_COMM_WORLD);
    const Communicator meeting = make_communicator(MPI_COMM_WORLD);
    try {
        const auto failure = failure_of([&] { program(world); });
        if (!failure) return Status::done;
        if (!all_ranks_arrive(meeting)) abort_job(world, failure->what(), failure->status());
        if (world.is_root()) print_failure(*failure);
        return failure->status();
    } catch (const std::exception& unexpected) {
        abort_job(world, unexpected.what(), Status::failed);
    }
    return Status::failed;
}

}  // namespace

void start_mpi() {
    // The only windows are of shared memory. Asked for one, Open MPI 5's UCX component prints
    // errors.
    setenv("OMPI_MCA_osc", "sm", 0);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

int run_alone(const std::function<void(const Communicator& world)>& program) {
    std::optional<Error> failure;
    try {
        failure = failure_of([&] { program(Communicator::alone()); });
    } catch (const std::exception& unexpected) {
        failure = Error(Status::failed, unexpected.what());
    }
    if (failure) print_failure(*failure);
    return static_cast<int>(failure ? failure->status() : Status::done);
}

int run_with_mpi(const std::function<void(const Communicator& world)>& program) {
    start_mpi();
    const Status status = run_program(program);
    // Once one rank exits with an error, mpirun kills the others and their output is lost.
    std::fflush(nullptr);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return static_cast<int>(status);
}

}  // namespace shoal
