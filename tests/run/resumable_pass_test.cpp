#include "run/resumable_pass.hpp"

#include <atomic>

#include "learn/scores.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelResumablePass : public InFolder {};

TEST_F(ParallelResumablePass, StoppedAtEveryStepItComputesEachRowOnce) {
    const Data data{normal_rows(900, 1)};
    Team team(world(), 2);
    const auto table = table_of(team, data);
    std::atomic<Index> computed = 0;
    const auto twice = [&](const Block& block, const RowOutputs& out) {
        for (Index i = 0; i < block.rows() && out.sweep() == 1; ++i, ++computed)
            out.get<double>(0)[i] = 2 * block.features(i, 0);
    };
    const RowMap map{.outputs = {{"twice"}},
                     .apply = twice,
                     .sweeps = 2,
                     .held_bytes = Index{1} << 30,  // a block at a time
                     .exchange = [](const Team&) {},
                     .is_slow = true};
    const auto check = [](const Block& block, const double* values) {
        for (Index i = 0; i < block.rows(); ++i) EXPECT_EQ(values[i], 2 * block.features(i, 0));
    };

    Index stops = 0;
    while (const auto stop = failure_of([&] {
               Log log;
               Checkpoints checkpoints(*table,
                                       {.path = "checkpoint",
                                        .time_limit = std::make_shared<TimeLimit>(Clock::now(), 0)},
                                       log);
               ResumablePass pass(&checkpoints, *table, "rows");
               for_each_prediction(*table, pass.around(map), check);
           })) {
        ASSERT_EQ(stop->status(), Status::stopped) << stop->what();
        ASSERT_LT(++stops, 900);
    }
    EXPECT_GT(stops, 0);
    EXPECT_EQ(world().combined(computed, Communicator::Operation::sum), 900);
}

/// So many neighbours for each query make several pieces of few rows.
class ParallelLongSearch : public InFolder {
protected:
    static constexpr Index rows = 1500;

    void SetUp() override {
        if (world().size() != 2) GTEST_SKIP() << "the rows are sized for two ranks";
        const Matrix noise = normal_rows(rows, 1, 3);
        save("d.h5", with(with({}, "X", normal_rows(rows, 2)), "y",
                          Vector(noise.values().begin(), noise.values().end())));
    }

    static bool stops(const std::string& line) {
        const auto failure = failure_of([&] { run(line + " --time-limit 0s --force"); });
        EXPECT_TRUE(!failure || failure->status() == Status::stopped) << failure->what();
        return failure.has_value();
    }
};

TEST_F(ParallelLongSearch, AFitAValidationAndAPredictionResumeOnOtherRanks) {
    run("fit knn d.h5 --target y --k 500 --no-rows -o model.h5");
    for (const std::string line :
         {"fit knn d.h5 --target y --k 500 --where y>-2", "predict model.h5 d.h5",
          "cv knn d.h5 --target y --grid k=1,500 --folds 3 --repeats 2"}) {
        const Record whole = result_of(line);
        ASSERT_TRUE(stops(line + " -o result.h5")) << line;
        EXPECT_THAT(differences(serial_result_of(line), whole), ElementsAre()) << line;
        EXPECT_TRUE(load("result.h5").get<bool>("run/resumed")) << line;
        EXPECT_THAT(files(), ElementsAre("d.h5", "model.h5", "result.h5"));
    }
}

TEST_F(ParallelLongSearch, EachRunGetsFurtherAndADamagedBlockIsComputedAgain) {
    run("fit knn d.h5 --target y --k 500 --no-rows -o model.h5");
    run("predict model.h5 d.h5 -o whole.csv");
    const std::string line = "predict model.h5 d.h5 -o parts.csv";
    ASSERT_TRUE(stops(line));
    std::string kept = text_of("parts.csv.checkpoint.tasks/rows.pages");
    kept.at(20) = static_cast<char>(kept.at(20) ^ 1);
    save_text("parts.csv.checkpoint.tasks/rows.pages", kept);
    for (int runs = 0; stops(line); ++runs) ASSERT_LT(runs, 100);
    EXPECT_TRUE(text_of("parts.csv") == text_of("whole.csv"));
}

TEST_F(ParallelLongSearch, TheSearchesOfAGridOverAStepAreKeptApart) {
    const std::string line =
        "cv knn d.h5 --target y --k 3 --folds 3 --step log --grid log.offset=5,50";
    const Record whole = result_of(line);
    const auto errors = whole.get<Vector>("metrics/cv_error");
    EXPECT_NE(errors[0], errors[1]);
    ASSERT_TRUE(stops(line + " -o result.h5"));
    EXPECT_THAT(differences(result_of(line), whole), ElementsAre());
}

TEST_F(ParallelLongSearch, ThePredictionsOfAnotherModelAreRefused) {
    run("fit knn d.h5 --target y --k 500 --no-rows -o model.h5");
    ASSERT_TRUE(stops("predict model.h5 d.h5 -o result.h5"));
    run("fit knn d.h5 --target y --k 501 --no-rows --force -o model.h5");
    EXPECT_THAT(refusal("predict model.h5 d.h5 -o result.h5"), HasSubstr("another job: the model"));
}

}  // namespace shoal::test
