#include "run/slurm.hpp"

#include <cmath>
#include <ctime>

#include "run/launcher.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

/// Sets or, with null, removes a variable for the length of a scope.
class Variable {
public:
    Variable(const char* name, const char* value) : name_(name) {
        if (const char* old = std::getenv(name)) old_ = old;
        put(value);
    }
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;
    ~Variable() { put(old_ ? old_->c_str() : nullptr); }

private:
    void put(const char* value) const {
        EXPECT_EQ(value == nullptr ? unsetenv(name_) : setenv(name_, value, 1), 0);
    }

    const char* name_;
    std::optional<std::string> old_;
};

}  // namespace

using Slurm = InFolder;

TEST_F(Slurm, TheEndOfTheJobIsTheDefaultTimeLimit) {
    save("d.h5", blobs(900, 3, 2));
    const Variable end("SLURM_JOB_END_TIME", std::to_string(std::time(nullptr)).c_str());
    const auto stop = failure_of([] { run("fit kmeans d.h5 --k 2 -o r.h5"); });
    EXPECT_TRUE(stop && stop->status() == Status::stopped);
    EXPECT_THAT(run("fit kmeans d.h5 --k 2 -o r.h5 --time-limit 1h"), HasSubstr("resuming"));
}

TEST_F(Slurm, TheControllerIsAskedForThisJobOfItsArray) {
    save_text("squeue", "#!/bin/sh\necho '41 5:00'; echo '40 1-02:00:03'; echo '42 UNLIMITED'\n");
    std::filesystem::permissions("squeue", std::filesystem::perms::owner_all);
    const Variable path("PATH",
                        (std::filesystem::current_path().string() + ":/usr/bin:/bin").c_str());
    const Variable stale("SLURM_JOB_END_TIME", "1");
    for (const auto& [job, left] : {std::pair("40", 93603.0), std::pair("41", 300.0),
                                    std::pair("42", HUGE_VAL), std::pair("40; exit", 0.0)}) {
        const Variable id("SLURM_JOB_ID", job);
        EXPECT_EQ(seconds_left_in_slurm_job().value_or(-1), left) << job;
    }
}

TEST_F(Slurm, TasksThatAreNoMpiJobAreRefused) {
    const Variable tasks("SLURM_STEP_NUM_TASKS", "4");
    const Variable no_mpirun("OMPI_COMM_WORLD_SIZE", nullptr);
    EXPECT_THAT(refusal_of(refuse_separate_copies), HasSubstr("--mpi=pmix"));
    const Variable mpirun("OMPI_COMM_WORLD_SIZE", "1");
    EXPECT_FALSE(failure_of(refuse_separate_copies));
    EXPECT_TRUE(is_mpi_rank());
}

using ParallelCluster = InFolder;

TEST_F(ParallelCluster, MoreThreadsThanCoresGetAWarning) {
    save("d.h5", blobs(50, 2, 2));
    EXPECT_THAT(run("fit minmax d.h5 --threads 1024 --dry-run"), HasSubstr("oversubscribed"));
}

TEST_F(ParallelCluster, ADryRunReadsOnlyTheStartOfALongText) {
    std::string text = "a,b\n";
    for (Index i = 0; i < 100'000; ++i)
        text += "0.50000000000000000000000000001,0.2500000000000000000000000001\n";
    save_text("d.csv", text + "1,\"\n");
    EXPECT_THAT(run("fit pca d.csv --dry-run"), AllOf(HasSubstr("100,0"), HasSubstr("a sample")));
    EXPECT_THAT(refusal("fit pca d.csv"), HasSubstr("line 100002"));
}

TEST_F(ParallelCluster, TrafficHardlyGrowsWithTheRows) {
    for (const std::string job :
         {"kmeans --k 3 --init random --max-iter 2",
          "gmm --k 2 --init start.h5:/X --max-iter 2 --tol 0", "pca", "linear --target y"}) {
        std::vector<double> sent;
        for (const Index rows : {32'768, 327'680}) {
            run("generate regression --features 4 --rows 2 --force -o start.h5");
            run("generate regression --features 4 --force -o d.h5 --rows " + std::to_string(rows));
            const auto before = static_cast<double>(world().bytes_sent());
            run("fit " + job + " d.h5 --no-rows --force -o r.h5");
            sent.push_back(static_cast<double>(world().combined(
                world().bytes_sent() - static_cast<Index>(before), Communicator::Operation::max)));
        }
        EXPECT_LE(sent[1], 3 * sent[0]) << job;
    }
}

}  // namespace shoal::test
