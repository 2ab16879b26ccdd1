#include <cmath>
#include <set>

#include "shoal/learn/cross_validation.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelValidation : public InFolder {
protected:
    static constexpr Index rows = 240;

    /// `y` is a number, `kind` one of three classes, `site` one of twelve groups, and `given` a
    /// fold.
    static Record columns(const Matrix& x = normal_rows(rows, 3)) {
        const Matrix noise = normal_rows(rows, 1, 5);
        const Matrix plain = normal_rows(rows, 3);
        std::map<std::string, Vector> lists;
        for (Index i = 0; i < rows; ++i) {
            lists["y"].push_back(plain(i, 0) - 2 * plain(i, 1) + noise(i, 0));
            lists["kind"].push_back(std::clamp(std::floor(lists["y"].back() / 2 + 1.5), 0.0, 2.0));
            lists["site"].push_back(std::floor(std::sqrt(0.6 * static_cast<double>(i))));
            lists["given"].push_back(static_cast<double>(i % 4 - 1));
            lists["w"].push_back(static_cast<double>(i % 5));
        }
        Record all = with({}, "X", x);
        for (const auto& [name, values] : lists) all.set(name, values);
        return all;
    }

    ParallelValidation() { save("d.h5", columns()); }

    static Vector numbers(const Record& result, const std::string& path) {
        return result.at(path).to_vector<double>();
    }
};

TEST_F(ParallelValidation, AFoldsErrorIsThatOfAFitOnItsOtherRows) {
    const Record cv = result_of("cv tree d.h5 --target y --fold-column given --grid max-depth=1,3");
    EXPECT_EQ(cv.at("metrics/fold_error").shape(), (Shape{2, 3}));
    EXPECT_EQ(numbers(cv, "rows/fold"), columns().get<Vector>("given"));
    run("fit tree d.h5 --target y --max-depth 3 --where given!=1 -o part.h5");
    const Record test = result_of("predict part.h5 d.h5 --where given==1");
    EXPECT_NEAR(cv.get<Matrix>("metrics/fold_error")(1, 1), test.get<double>("metrics/mse"), 1e-12);
    EXPECT_EQ(cv.get<Index>("metrics/best"), 1);
    for (Index i = 2; i < rows; i += 4)
        EXPECT_EQ(numbers(cv, "rows/prediction")[i], numbers(test, "rows/prediction")[i]);
    EXPECT_TRUE(std::isnan(numbers(cv, "rows/prediction")[0]));
    EXPECT_THAT(differences(cv.group("model"),
                            result_of("fit tree d.h5 --target y --max-depth 3").group("model")),
                ElementsAre());
}

// A fold's fit leaves out the standard errors, or the out-of-bag error. The saved model has them.
TEST_F(ParallelValidation, AFoldThatOnlyPredictsDoesSoAsAWholeFitWould) {
    save("wide.h5", columns(normal_rows(rows, 520)));
    for (const auto& [job, described] :
         {std::pair(" linear wide.h5 --target y --ridge 2", "model/standard_errors"),
          std::pair(" logistic wide.h5 --target kind --ridge 2", "model/standard_errors"),
          std::pair(" forest wide.h5 --target y --trees 20", "metrics/fit/oob_error")}) {
        const Record cv = result_of(std::string("cv") + job + " --fold-column given");
        EXPECT_GT(numbers(cv, described).back(), 0) << job;
        if (std::string(job).starts_with(" forest")) continue;  // a fold has its own random numbers
        run(std::string("fit") + job + " --where given!=1 --force -o part.h5");
        const Record test = result_of("predict part.h5 wide.h5 --where given==1");
        for (Index i = 2; i < rows; i += 4)
            EXPECT_NEAR(numbers(cv, "rows/prediction")[i], numbers(test, "rows/prediction")[i],
                        1e-9);
    }
}

TEST_F(ParallelValidation, NeitherRanksNorLayoutNorMemoryChangeABit) {
    for (const std::string job :
         {"forest d.h5 --target kind --trees 3 --grid mtry=1,2 --folds 3",
          "kmeans d.h5 --step minmax --grid k=2,3 --bootstrap 2",
          "logistic d.h5 --target kind --group site --folds 3 --loss auc --weights w",
          "linear d.h5 --target y --grid ridge=0,1,9 --folds 4 --repeats 2 --where w!=3"}) {
        const Record expected = serial_result_of("cv " + job);
        for (const char* how : {" --layout replicated", " --layout sharded --threads 2"})
            EXPECT_THAT(differences(result_of("cv " + job + how), expected), ElementsAre())
                << job << how;
    }
    EXPECT_THAT(files(), ElementsAre("d.h5", "result.h5"));
}

TEST_F(ParallelValidation, StoppedAtEveryStepItEndsWithTheSameBits) {
    const std::string job =
        "cv boosting d.h5 --target kind --step pca:components=2 --folds 2 --grid trees=1,2";
    const Record whole = result_of(job);
    Index stops = 0;
    while (const auto stop = failure_of([&] {
               run(job + (stops % 3 == 0 ? " --layout replicated" : " --layout sharded") +
                   " --time-limit 0s -o r.h5");
           })) {
        ASSERT_EQ(stop->status(), Status::stopped) << stop->what();
        ASSERT_LT(++stops, 40);
    }
    EXPECT_GT(stops, 5);
    for (const char* group : {"model", "metrics", "rows"})
        EXPECT_THAT(differences(load("r.h5").group(group), whole.group(group)), ElementsAre());
    EXPECT_THAT(files(), ElementsAre("d.h5", "r.h5", "result.h5"));
}

TEST_F(ParallelValidation, DamagedPredictionsOfAnEarlierRunAreRefused) {
    const std::string job = "cv tree d.h5 --target y --folds 2 --layout sharded -o r.h5";
    for (int runs = 0; runs < 2; ++runs)
        EXPECT_TRUE(failure_of([&] { run(job + " --time-limit 0s"); }));
    std::string kept = text_of("r.h5.checkpoint.tasks/predictions-0");
    kept.at(11) ^= 1;
    save_text("r.h5.checkpoint.tasks/predictions-0", kept);
    EXPECT_THAT(refusal(job), AllOf(HasSubstr("damaged"), HasSubstr("Remove the checkpoint")));
}

TEST_F(ParallelValidation, AHeldOutValueDoesNotReachItsFoldsModel) {
    const std::string job =
        "cv linear d.h5 --target y --folds 4 --ridge 30 --step impute --step standardize --step "
        "pca:components=2";
    Matrix x = normal_rows(rows, 3);
    for (Index i = 1; i < rows; i += 7) x(i, 0) = NAN;
    save("d.h5", columns(x));
    const Record before = result_of(job);
    x(100, 0) = 1e5;
    save("d.h5", columns(x));
    const Record after = result_of(job);
    const Vector fold = numbers(before, "rows/fold");
    for (Index i = 0; i < rows; ++i)
        EXPECT_EQ(numbers(before, "rows/prediction")[i] == numbers(after, "rows/prediction")[i],
                  fold[i] == fold[100] && i != 100)
            << i;
}

TEST_F(ParallelValidation, TheLinearShortcutsAgreeWithFittingEachFold) {
    // Centring changes no prediction, but is learned, and so rules the shortcuts out.
    for (const std::string folds :
         {"--folds 5", "--holdout 0.2 --repeats 2", "--ordered --folds 3", "--fold-column given",
          "--group site --folds loo", "--folds loo --where site<4"}) {
        const std::string job =
            "cv linear d.h5 --target y --weights w --step poly --grid ridge=0,20 " + folds;
        const Record quick = result_of(job);
        const Record plain = result_of(job + " --step center");
        for (const char* path : {"metrics/fold_error", "rows/prediction", "rows/fold"})
            EXPECT_LT(largest_difference(numbers(quick, path), numbers(plain, path)), 1e-9)
                << folds << ' ' << path;
    }
}

TEST_F(ParallelValidation, TheShortcutsForManyTermsAgreeWithFittingEachFold) {
    // The first table goes by its rows' inner products, and the second by its folds' scatter.
    Matrix wide = normal_rows(rows, 520);
    for (double& value : wide.values()) value += 3;
    save("wide.h5", columns(wide));
    const Matrix x = normal_rows(1200, 191);
    Vector y;
    for (Index i = 0; i < x.rows(); ++i) y.push_back(std::sin(x(i, 0)) + x(i, 190));
    save("long.h5", with(with({}, "X", x), "y", y));
    for (const std::string words :
         {"wide.h5 --weights w --folds 5", "wide.h5 --holdout 0.2 --repeats 2",
          "wide.h5 --weights w --ordered --folds 3", "wide.h5 --fold-column given",
          "long.h5 --folds 3"}) {
        const std::string job = "cv linear " + words + " --target y --grid ridge=1,200";
        const Record quick = result_of(job);
        const Record plain = result_of(job + " --step center");
        for (const char* path : {"metrics/fold_error", "rows/prediction"})
            EXPECT_LT(largest_difference(numbers(quick, path), numbers(plain, path)), 1e-9)
                << words << ' ' << path;
    }
    const std::string origin = " linear wide.h5 --target y --ridge 5 --no-intercept";
    run("fit" + origin + " --where given!=1 -o part.h5");
    EXPECT_NEAR(numbers(result_of("cv" + origin + " --fold-column given"), "metrics/fold_error")[1],
                result_of("predict part.h5 wide.h5 --where given==1").get<double>("metrics/mse"),
                1e-9);
}

TEST_F(ParallelValidation, RowsOfWeightZeroMoveNoOtherRowsFold) {
    for (const std::string folds : {"--folds 4", "--holdout 0.3 --repeats 2", "--ordered --folds 3",
                                    "--bootstrap 2", "--group site --folds 3"}) {
        const std::string job =
            "cv logistic d.h5 --target kind --ridge 1 --weights w --loss f1 " + folds;
        EXPECT_LT(
            largest_difference(numbers(result_of(job), "metrics/fold_error"),
                               numbers(result_of(job + " --where w>0"), "metrics/fold_error")),
            1e-9)
            << folds;
    }
}

TEST_F(ParallelValidation, AFoldWithNoScoreIsLeftOutOfTheMean) {
    // The first fold has no row in the second class, and predicts none. The others are all right.
    save_text("f.csv", "x,y,f\n0,a,0\n1,a,0\n0,a,1\n9,b,1\n1,a,2\n8,b,2\n");
    for (const std::string loss : {"precision", "recall", "f1", "auc"}) {
        const Record cv = result_of("cv tree f.csv --target y --fold-column f --loss " + loss);
        EXPECT_THAT(numbers(cv, "metrics/fold_error"), ElementsAre(testing::IsNan(), 0, 0)) << loss;
        EXPECT_EQ(cv.get<double>("metrics/best_error"), 0) << loss;
    }
    save_text("f.csv", "x,y,f\n0,5,0\n1,5,0\n0,4,1\n9,7,1\n");
    EXPECT_THAT(numbers(result_of("cv linear f.csv --target y --fold-column f --loss r2"),
                        "metrics/fold_error"),
                ElementsAre(testing::IsNan(), testing::Gt(0)));
}

TEST_F(ParallelValidation, LeavingOneOutPoolsAScoreOfManyRows) {
    for (const std::string job : {"linear d.h5 --folds loo --grid ridge=1e9,1",
                                  "linear d.h5 --folds 240 --grid ridge=1e9,1",
                                  "tree d.h5 --folds loo --group site --grid max-depth=0,3"}) {
        const Record cv = result_of("cv " + job + " --target y --loss r2");
        EXPECT_EQ(cv.get<Index>("metrics/best"), 1) << job;
        EXPECT_EQ(cv.get<double>("metrics/best_error"), 1 - cv.get<double>("metrics/r2")) << job;
    }

    // A program that embeds shoal may give it no folder for the predictions.
    const Data data{.x = normal_rows(12, 1), .y = numbers(with({}, "y", normal_rows(12, 1)), "y")};
    Team team(world(), 1);
    Log log;
    Context context{log, Random(0), Index{1} << 30};
    Record metrics;
    auto tree = make_learner("tree");
    tree->options().set("min-leaf", "1");
    cross_validated(std::move(tree), {.folds = {.leave_one_out = true}, .loss = Loss::r2})
        ->fit(context, *table_of(team, data), metrics);
    EXPECT_GT(metrics.get<double>("r2"), 0.5);
    EXPECT_EQ(metrics.get<double>("best_error"), 1 - metrics.get<double>("r2"));
}

TEST_F(ParallelValidation, GroupsStayTogetherAndAreNoFeatures) {
    const Record cv = result_of("cv linear d.h5 --target y --group site --folds 3");
    std::set<std::pair<double, double>> pairs;
    for (Index i = 0; i < rows; ++i)
        pairs.emplace(columns().get<Vector>("site")[i], numbers(cv, "rows/fold")[i]);
    EXPECT_EQ(pairs.size(), 12);
    EXPECT_NEAR(static_cast<double>(std::ranges::count(numbers(cv, "rows/fold"), 0.0)), 80, 5);
    save("new.h5", normal_rows(5, 3));
    EXPECT_THAT(run("predict result.h5 new.h5 -o p.h5"), HasSubstr("5 rows"));
}

TEST_F(ParallelValidation, TheRuleTheEdgeAndAFailedCandidateAreReported) {
    EXPECT_THAT(run("cv linear d.h5 --target y --grid ridge=500,900 -o a.h5"),
                HasSubstr("edge of its grid, at ridge=500"));
    const std::string job = "cv linear d.h5 --target y --grid ridge=1000,10,1,0.1,0";
    EXPECT_GT(result_of(job).get<Index>("metrics/best"), 1);
    EXPECT_EQ(result_of(job + " --rule one-se").get<Index>("metrics/best"), 1);

    const std::string printed =
        run("cv forest d.h5 --target y --trees 2 --folds 2 --grid mtry=9,2 -o b.h5");
    EXPECT_THAT(printed, HasSubstr("mtry=9 cannot be fitted"));
    EXPECT_EQ(load("b.h5").get<Index>("metrics/best"), 1);
    EXPECT_THAT(run("show b.h5"), AllOf(HasSubstr("failed"), HasSubstr("out-of-fold rows"),
                                        HasSubstr("out-of-bag rows")));
}

TEST_F(ParallelValidation, AClassMissingFromAFoldIsNeverPredictedThere) {
    auto kind = columns().get<Vector>("kind");
    kind[50] = -1;
    save("d.h5", with(columns(), "kind", kind));
    for (const std::string method :
         {"logistic", "logistic --ridge 1", "tree", "boosting --trees 3"}) {
        EXPECT_THAT(run("cv " + method + " d.h5 --target kind --folds 2 --force -o r.h5"),
                    HasSubstr("no training row has the class -1"));
        const auto shares = load("r.h5").get<Matrix>("rows/probability");
        EXPECT_LT(shares(50, 0), 1e-12) << method;
        EXPECT_NEAR(shares(50, 1) + shares(50, 2) + shares(50, 3), 1, 1e-12) << method;
    }
}

TEST_F(ParallelValidation, MethodsWithNoTargetChooseByTheirOwnFigures) {
    save("b.h5", blobs(300, 4, 3, 9));
    const Record means = result_of("cv kmeans b.h5 --folds 2 --restarts 2 --grid k=2..4");
    EXPECT_EQ(means.get<Matrix>("model/centers").rows(), 3);
    EXPECT_TRUE(std::ranges::is_sorted(numbers(means, "metrics/sse"), std::greater()));
    const Vector bic = numbers(result_of("cv gmm b.h5 --folds 2 --grid k=2..4"), "metrics/bic");
    EXPECT_LT(bic[1], std::min(bic[0], bic[2]));
    // Three centres span a plane, which leaves the unit noise of two dimensions.
    const Vector residuals =
        numbers(result_of("cv pca b.h5 --grid components=2,4"), "metrics/cv_error");
    EXPECT_NEAR(residuals[0], 2, 0.4);
    EXPECT_NEAR(residuals[1], 0, 1e-20);
}

TEST_F(ParallelValidation, BadOptionsAreRefusedByName) {
    for (const auto& [options, words] : Settings{{"--folds 999", "999 folds"},
                                                 {"--grid depht=1", "depht"},
                                                 {"--grid max-depth=5..2", "rising"},
                                                 {"--grid max-depth=-1", "at least 0"},
                                                 {"--loss auc", "does not suit"},
                                                 {"--folds 3 --holdout 0.1", "only one"},
                                                 {"--ordered --group site", "does not go"},
                                                 {"--group site --folds 13", "12 groups"},
                                                 {"--step impute:by=y", "leak"}})
        EXPECT_THAT(refusal("cv tree d.h5 --target y " + options), HasSubstr(words));
    EXPECT_THAT(refusal("cv standardize d.h5"), HasSubstr("no loss"));
}

TEST_F(ParallelValidation, PruningByCrossValidationFindsTheSteps) {
    Matrix x = normal_rows(rows, 3);
    const Matrix noise = normal_rows(rows, 1, 8);
    Vector y;
    for (Index i = 0; i < rows; ++i) y.push_back(noise(i, 0) + 9 * (x(i, 2) = x(i, 2) > 0 ? 1 : 0));
    save("d.h5", with(columns(x), "y", y));
    const Record fit = result_of("fit tree d.h5 --target y --prune cv");
    EXPECT_EQ(fit.get<Index>("metrics/leaves"), 2);
    const Vector leaves = numbers(fit, "metrics/pruning/leaves");
    EXPECT_EQ(leaves.front(), 1);
    EXPECT_EQ(std::ranges::adjacent_find(leaves, std::greater_equal()), leaves.end());
    EXPECT_THAT(differences(fit, serial_result_of("fit tree d.h5 --target y --prune cv")),
                ElementsAre());
}

class ParallelCompare : public InFolder {
protected:
    /// Predicts 100 rows of the classes -1 and 1, and is wrong on these.
    static void predict_with_errors(const std::string& output, Range wrong, Index shift = 0) {
        Matrix x(100, 1);
        std::vector<Index> y;
        for (Index i = 0; i < 100; ++i) {
            y.push_back((i + shift) % 2 * 2 - 1);
            x(i, 0) = static_cast<double>(wrong.contains(i) ? -y.back() : y.back());
        }
        save("d.h5", with(with({}, "X", x), "y", y));
        run(wrong.empty() ? "fit tree d.h5 --target y -o " + output
                          : "predict model.h5 d.h5 -o " + output);
    }

    ParallelCompare() {
        predict_with_errors("model.h5", {});
        predict_with_errors("a.h5", {10, 23});
        predict_with_errors("b.h5", {20, 25});
    }
};

TEST_F(ParallelCompare, CountsThePairsAndTestsThemExactly) {
    const Record metrics = result_of("compare a.h5 b.h5").group("metrics");
    EXPECT_THAT(metrics.at("table").to_vector<Index>(), ElementsAre(85, 2, 10, 3));
    EXPECT_NEAR(metrics.get<double>("p_one_sided"), (1 + 12 + 66) / 4096.0, 1e-15);
    EXPECT_NEAR(metrics.get<double>("p_two_sided"), (1 + 12 + 66) / 2048.0, 1e-15);
    EXPECT_THAT(run("show result.h5"), HasSubstr("B is better"));
    EXPECT_EQ(result_of("compare a.h5 a.h5").get<double>("metrics/p_two_sided"), 1);
}

TEST_F(ParallelCompare, RefusesTrainingPredictionsAndOtherRows) {
    EXPECT_THAT(refusal("compare model.h5 b.h5"), HasSubstr("training"));
    predict_with_errors("other.h5", {0, 1}, 1);
    EXPECT_THAT(refusal("compare a.h5 other.h5"), HasSubstr("target of row 0 differs"));
}

TEST_F(ParallelCompare, ARegressionIsJudgedByWhichIsCloser) {
    save_text("r.csv", ",x,y\na,0,0\nb,1,1\nc,2,2\nd,3,3\ne,4,NA\nf,5,5\n");
    run("cv linear r.csv --target y --folds loo -o line.h5");
    run("cv linear r.csv --target y --folds loo --ridge 9 -o ridge.h5");
    EXPECT_THAT(result_of("compare ridge.h5 line.h5").at("metrics/table").to_vector<Index>(),
                ElementsAre(0, 0, 5, 0));
    save_text("r.csv", ",x,y\na,0,0\nz,1,1\nc,2,2\nd,3,3\ne,4,NA\nf,5,5\n");
    run("predict line.h5 r.csv -o moved.h5");
    EXPECT_THAT(refusal("compare line.h5 moved.h5"), HasSubstr("id of row 1"));
}

}  // namespace shoal::test
