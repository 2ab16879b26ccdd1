#include "support/folder.hpp"

namespace shoal::test {

/// With so many neighbours for each query, a pass has several pieces even on seven ranks.
class ParallelResumablePass : public InFolder {
protected:
    static constexpr Index rows = 2600;

    ParallelResumablePass() {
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

TEST_F(ParallelResumablePass, AFitAValidationAndAPredictionResumeOnOtherRanks) {
    run("fit knn d.h5 --target y --k 900 --no-rows -o model.h5");
    for (const std::string line :
         {"fit knn d.h5 --target y --k 900 --where y>-2", "predict model.h5 d.h5",
          "cv knn d.h5 --target y --grid k=1,900 --folds 3 --repeats 2"}) {
        const Record whole = result_of(line);
        ASSERT_TRUE(stops(line + " -o result.h5")) << line;
        EXPECT_THAT(differences(serial_result_of(line), whole), ElementsAre()) << line;
        EXPECT_TRUE(load("result.h5").get<bool>("run/resumed")) << line;
        EXPECT_THAT(files(), ElementsAre("d.h5", "model.h5", "result.h5"));
    }
}

TEST_F(ParallelResumablePass, EachRunGetsFurtherAndADamagedBlockIsComputedAgain) {
    run("fit knn d.h5 --target y --k 900 --no-rows -o model.h5");
    run("predict model.h5 d.h5 -o whole.csv");
    const std::string line = "predict model.h5 d.h5 -o parts.csv";
    ASSERT_TRUE(stops(line));
    std::string kept = text_of("parts.csv.checkpoint.tasks/rows");
    kept[20] = static_cast<char>(kept[20] ^ 1);
    save_text("parts.csv.checkpoint.tasks/rows", kept);
    for (int runs = 0; stops(line); ++runs) ASSERT_LT(runs, 100);
    EXPECT_TRUE(text_of("parts.csv") == text_of("whole.csv"));
}

TEST_F(ParallelResumablePass, TheSearchesOfAGridOverAStepAreKeptApart) {
    const std::string line =
        "cv knn d.h5 --target y --k 3 --folds 3 --step log --grid log.offset=5,50";
    const Record whole = result_of(line);
    const auto errors = whole.get<Vector>("metrics/cv_error");
    EXPECT_NE(errors[0], errors[1]);
    ASSERT_TRUE(stops(line + " -o result.h5"));
    EXPECT_THAT(differences(result_of(line), whole), ElementsAre());
}

TEST_F(ParallelResumablePass, ThePredictionsOfAnotherModelAreRefused) {
    run("fit knn d.h5 --target y --k 900 --no-rows -o model.h5");
    ASSERT_TRUE(stops("predict model.h5 d.h5 -o result.h5"));
    run("fit knn d.h5 --target y --k 901 --no-rows --force -o model.h5");
    EXPECT_THAT(refusal("predict model.h5 d.h5 -o result.h5"), HasSubstr("another job: the model"));
}

}  // namespace shoal::test
