// A simulation that tunes a forest on the runs in its memory, to stand in for further runs. The
// tuning is stopped half-way, as at the end of a batch job, and then resumed.

#include <cmath>
#include <cstdio>

#include "shoal/eigen.hpp"
#include "shoal/parallel/mpi.hpp"

namespace {

using shoal::Index;

/// This rank's runs: three parameters for each, and what came out.
struct Runs {
    Eigen::MatrixXd parameters;
    Eigen::VectorXd outcome;
};

Runs simulate(shoal::Range numbers) {
    Runs runs{Eigen::MatrixXd(numbers.size(), 3), Eigen::VectorXd(numbers.size())};
    for (Index i = 0; i < numbers.size(); ++i) {
        const auto number = static_cast<double>(numbers.begin + i);
        runs.parameters.row(i) << std::sin(number), std::cos(3 * number), std::sin(7 * number);
        runs.outcome(i) = runs.parameters(i, 0) * runs.parameters(i, 1);
    }
    return runs;
}

shoal::Result tune_forest(shoal::Session session, const shoal::Data& runs) {
    const shoal::OptionValues options{{"target", "outcome"},
                                      {"trees", 20},
                                      {"grid", "mtry=1,3"},
                                      {"checkpoint", "tuning.checkpoint"}};
    // A real program would look at its clock, or at a flag that its signal handler sets.
    session.should_stop = [] { return true; };
    try {
        return shoal::cross_validate(session, "forest", runs, options);
    } catch (const shoal::Error& error) {
        if (error.kind() != shoal::ErrorKind::stop) throw;
        if (session.ranks.is_root()) std::puts("stopped");
    }
    session.should_stop = nullptr;
    return shoal::cross_validate(session, "forest", runs, options);  // goes on from the checkpoint
}

void build_surrogate(const shoal::Session& session) {
    const Runs old_runs = simulate(session.ranks.share_of(3000));
    const shoal::Data table = shoal::data_of(old_runs.parameters, "outcome", old_runs.outcome);
    const shoal::Result forest = tune_forest(session, table);

    const Runs new_runs =
        simulate({3000 + 2 * session.ranks.rank(), 3002 + 2 * session.ranks.rank()});
    const shoal::Result predicted =
        shoal::predict(session, forest, shoal::data_of(new_runs.parameters));
    const Eigen::VectorXd mine = shoal::as_eigen(predicted.at("rows/prediction"));
    if (session.ranks.is_root())
        std::printf("run 3000 gives %.17g, and the forest %.17g\n", new_runs.outcome(0), mine(0));

    // The program reads both files.
    forest.save("surrogate.h5");
    shoal::import_table(session, table, {{"output", "runs.h5"}});
}

}  // namespace

int main(int argc, char** argv) {
    int thread_support = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
    int status = 0;
    try {
        build_surrogate({.ranks = shoal::make_communicator(MPI_COMM_WORLD)});
    } catch (const shoal::Error& error) {  // all ranks get it
        std::fprintf(stderr, "%s\n", error.what());
        status = 1;
    }
    MPI_Finalize();
    return status;
}
