#include <gtest/gtest.h>

#include "parallel/session.hpp"
#include "shoal/parallel/mpi.hpp"
#include "support/world.hpp"

namespace shoal::test {
namespace {

std::optional<Communicator> all_ranks;
std::optional<Communicator> this_rank;

/// A rank that leaves a test early would leave the others waiting in a collective.
class AbortOnFatalFailure : public testing::EmptyTestEventListener {
    void OnTestPartResult(const testing::TestPartResult& result) override {
        if (!result.failed()) return;
        std::cerr << "rank " << world().rank() << ": " << result << std::endl;
        if (result.fatally_failed()) MPI_Abort(MPI_COMM_WORLD, 1);
    }
};

}  // namespace

const Communicator& world() {
    return *all_ranks;
}

const Communicator& alone() {
    return *this_rank;
}

}  // namespace shoal::test

int main(int argc, char** argv) {
    using namespace shoal::test;
    shoal::start_mpi();
    all_ranks = shoal::make_communicator(MPI_COMM_WORLD);
    this_rank = shoal::make_communicator(MPI_COMM_SELF);
    testing::InitGoogleTest(&argc, argv);
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    if (!world().is_root()) delete listeners.Release(listeners.default_result_printer());
    if (world().size() > 1) listeners.Append(new AbortOnFatalFailure);
    const int status = RUN_ALL_TESTS();
    MPI_Finalize();
    return status;
}
