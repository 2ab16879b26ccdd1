#include <cmath>
#include <numeric>

#include "shoal/learn/cross_validation.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelNested : public InFolder {
protected:
    static constexpr Index rows = 90;

    /// `y` is a number, `kind` one of two classes, `site` one of six groups, and `given` one of
    /// four folds, or -1.
    static Record columns(const Matrix& x = normal_rows(rows, 3)) {
        const Matrix noise = normal_rows(rows, 1, 5);
        const Matrix plain = normal_rows(rows, 3);
        std::map<std::string, Vector> lists;
        for (Index i = 0; i < rows; ++i) {
            lists["y"].push_back(plain(i, 0) - plain(i, 1) + noise(i, 0));
            lists["kind"].push_back(lists["y"].back() > 0.3 ? 1 : 0);
            lists["site"].push_back(std::floor(std::sqrt(0.4 * static_cast<double>(i))));
            lists["given"].push_back(static_cast<double>(i % 5 - 1));
            lists["w"].push_back(static_cast<double>(i % 4));
        }
        Record all = with({}, "X", x);
        for (const auto& [name, values] : lists) all.set(name, values);
        return all;
    }

    ParallelNested() { save("d.h5", columns()); }

    static Record without_nested(const Record& result) {
        Record rest;
        for (const auto& [path, array] : result.entries()) {
            if (!path.starts_with("metrics/nested_")) rest.put(path, array);
        }
        return rest;
    }

    /// For inner folds that draw no random numbers: each outer fold's choice is that of the same cv
    /// on the rows that `outer` does not give that fold.
    static void expect_choices_of_plain_runs(const std::string& job, const Record& nested,
                                             const Vector& outer, const std::string& relation) {
        save("d.h5", with(columns(), "outer", outer));
        const std::string on_training_rows = job + " --where outer" + relation;
        const auto inner_errors = nested.get<Vector>("metrics/nested_inner_error");
        for (std::size_t fold = 0; fold < inner_errors.size(); ++fold) {
            const Record plain = result_of(on_training_rows + std::to_string(fold));
            EXPECT_EQ(nested.get<std::vector<Index>>("metrics/nested_best")[fold],
                      plain.get<Index>("metrics/best"))
                << job;
            EXPECT_EQ(inner_errors[fold], plain.get<double>("metrics/best_error")) << job;
        }
    }
};

TEST_F(ParallelNested, AnOuterFoldTestsItsChoiceAndTheRestIsUnchanged) {
    for (const std::string job : {"forest d.h5 --target kind --trees 2 --grid mtry=1,3",
                                  "gmm d.h5 --step standardize --grid k=1,2 --weights w",
                                  "tree d.h5 --target y --group site --grid max-depth=1,2",
                                  "tree d.h5 --target y --ordered --grid max-depth=1,2"}) {
        const Record plain = result_of("cv " + job + " --folds 3");
        const Record nested = result_of("cv " + job + " --folds 3 --nested 3");
        EXPECT_THAT(differences(without_nested(nested), plain), ElementsAre()) << job;

        // The outer folds are the plain run's folds.
        const auto errors = nested.get<Vector>("metrics/nested_fold_error");
        const auto chosen = nested.get<std::vector<Index>>("metrics/nested_best");
        const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / 3;
        double squares = 0;
        for (Index fold = 0; fold < 3; ++fold) {
            EXPECT_EQ(errors[fold], plain.get<Matrix>("metrics/fold_error")(chosen[fold], fold));
            squares += (errors[fold] - mean) * (errors[fold] - mean);
        }
        EXPECT_NEAR(nested.get<double>("metrics/nested_error"), mean, 1e-12);
        EXPECT_NEAR(nested.get<double>("metrics/nested_standard_error"), std::sqrt(squares / 6),
                    1e-12);
    }
}

TEST_F(ParallelNested, AChoiceIsThatOfTheSameJobOnTheOuterFoldsTrainingRows) {
    const auto expect_choices = [](const std::string& job, const std::string& outer_folds,
                                   const std::string& relation = "!=") {
        const Record plain = result_of("cv rocchio d.h5 --target kind --folds 2 " + outer_folds);
        expect_choices_of_plain_runs(job, result_of(job + " --nested 2"),
                                     plain.get<Vector>("rows/fold"), relation);
    };
    expect_choices("cv knn d.h5 --target kind --grid k=1..9 --folds loo --rule one-se", "");
    expect_choices("cv tree d.h5 --target y --grid max-depth=1,2 --folds 2 --ordered", "--ordered",
                   "<");
    // An outer fold takes three of the sites away, and with them three of the inner folds.
    expect_choices("cv linear d.h5 --target y --grid ridge=0,30 --folds loo --group site",
                   "--group site");
    expect_choices(
        "cv lda d.h5 --target kind --step pca --grid pca.components=1,3 --folds loo "
        "--group site --loss auc",
        "--group site");

    const std::string job = "cv tree d.h5 --target y --grid max-depth=1,2 --fold-column given";
    auto outer = columns().get<Vector>("given");
    for (double& fold : outer) fold = std::floor(fold / 2);
    expect_choices_of_plain_runs(job, result_of(job + " --nested 2"), outer, "!=");
}

TEST_F(ParallelNested, AnOuterTestRowHasNoSayInItsFoldsChoice) {
    const std::string job =
        "cv linear d.h5 --target y --step standardize --grid ridge=1,30 --folds 3 --nested 3";
    const Record before = result_of(job);
    Matrix x = normal_rows(rows, 3);
    x(40, 0) = 1e3;
    save("d.h5", columns(x));
    const Record after = result_of(job);
    for (Index fold = 0; fold < 3; ++fold) {
        EXPECT_EQ(before.get<Vector>("metrics/nested_inner_error")[fold] ==
                      after.get<Vector>("metrics/nested_inner_error")[fold],
                  fold == before.get<std::vector<Index>>("rows/fold")[40]);
    }
}

TEST_F(ParallelNested, NeitherRanksNorLayoutChangeABit) {
    for (const std::string job :
         {"kmeans d.h5 --grid k=2,3 --bootstrap 2",
          "knn d.h5 --target kind --grid k=1..4 --holdout 0.3 --repeats 2 --weights w",
          "logistic d.h5 --target kind --grid ridge=1,9 --group site --folds 2 --where w!=3"}) {
        const Record expected = serial_result_of("cv " + job + " --nested 2");
        for (const char* layout : {"sharded --threads 2", "replicated"}) {
            EXPECT_THAT(
                differences(result_of("cv " + job + " --nested 2 --layout " + layout), expected),
                ElementsAre())
                << job;
        }
    }
}

TEST(ParallelNestedLearner, StreamedRowsAndNoCheckpointGiveTheSameBits) {
    const Matrix x = normal_rows(16, 3);
    Vector y;
    for (Index i = 0; i < x.rows(); ++i) y.push_back(x(i, 0) * x(i, 1) + x(i, 2));
    // This loss pools the inner folds' predictions, which the ranks then hold in memory.
    const auto learner = cross_validated(make_learner("tree"), {.folds = {.leave_one_out = true},
                                                                .grid = {"max-depth=1,2"},
                                                                .loss = Loss::r2,
                                                                .nested = 2});
    const auto metrics_of = [&](const Communicator& ranks, Index spare_memory) {
        Team team(ranks, 1);
        Log log;
        Context context{.log = log, .spare_memory = spare_memory};
        Record metrics;
        learner->fit(context, *table_of(team, {.x = x, .y = y}), metrics);
        return metrics;
    };
    const Record expected = world().from_root([&] { return metrics_of(alone(), Index{1} << 30); });
    EXPECT_TRUE(std::isfinite(expected.get<double>("nested_error")));
    EXPECT_THAT(differences(metrics_of(world(), 0), expected), ElementsAre());
}

TEST_F(ParallelNested, StoppedAtEveryStepItEndsWithTheSameBits) {
    for (const std::string job :
         {"cv boosting d.h5 --target kind --grid trees=1,2 --folds 2 --nested 2",
          "cv knn d.h5 --target y --grid k=1,5 --folds 2 --nested 3",
          "cv tree d.h5 --target y --grid max-depth=1,2 --group site --folds loo --loss r2 "
          "--where site>1 --nested 2"}) {
        const Record whole = result_of(job);
        Index stops = 0;
        while (const auto stop = failure_of([&] {
                   run(job + (stops % 3 == 0 ? " --layout replicated" : " --layout sharded") +
                       " --time-limit 0s --force -o r.h5");
               })) {
            ASSERT_EQ(stop->status(), Status::stopped) << stop->what();
            ASSERT_LT(++stops, 100);
        }
        EXPECT_GT(stops, 2);
        EXPECT_THAT(differences(without_run(load("r.h5")), whole), ElementsAre()) << job;
        EXPECT_THAT(files(), ElementsAre("d.h5", "r.h5", "result.h5"));
    }
}

TEST_F(ParallelNested, TooFewRowsOrGroupsAreRefused) {
    const std::string job = "cv knn d.h5 --target y --grid k=1,2 ";
    EXPECT_THAT(refusal(job + "--nested 91 --dry-run"),
                HasSubstr("91 outer folds are too many for 90 rows"));
    EXPECT_THAT(refusal(job + "--folds 3 --group site --nested 7"), HasSubstr("for 6 groups"));
    EXPECT_THAT(refusal(job + "--fold-column given --nested 5"), HasSubstr("for 4 given folds"));
    EXPECT_THAT(refusal(job + "--folds 60 --nested 2 --dry-run"),
                HasSubstr("--nested, 60 folds are too many for 45 rows"));
    EXPECT_THAT(refusal("cv knn d.h5 --target y --grid k=30,40 --folds 2 --nested 2"),
                HasSubstr("inside outer fold 0 of --nested, k=30 cannot be fitted"));
}

TEST_F(ParallelNested, TheSummaryAndTheReportShowIt) {
    EXPECT_THAT(
        run("cv knn d.h5 --target y --grid k=5,30 --folds 2 --nested 2 -o r.h5 --report r.html"),
        AllOf(HasSubstr("The nested MSE is"),
              HasSubstr("in 2 of 2 outer folds: k=30 cannot be fitted")));
    EXPECT_THAT(text_of("r.html"), HasSubstr("What the outer folds chose"));
}

using ParallelMemoryInFolds = InFolder;

TEST_F(ParallelMemoryInFolds, ItsLackEndsTheJobAndDropsNoCandidate) {
    // Beside one huge column the dual form of a small ridge fails, and QR of 700 terms needs 25 MB.
    Matrix x = normal_rows(20, 700);
    for (Index i = 0; i < x.rows(); ++i) x(i, 0) *= 1e6;
    save("d.h5", with(with({}, "X", x), "y", normal_rows(20, 1, 3)));
    EXPECT_THAT(
        refusal("cv linear d.h5 --target y --grid ridge=1,1e20 --folds 2 --loss mae --threads 1 "
                "--memory 16M"),
        testing::StartsWith("with columns of such unequal sizes"));
}

}  // namespace shoal::test
