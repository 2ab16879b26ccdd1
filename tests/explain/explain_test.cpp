// The command explain, against what predict gives for altered rows and against the definitions.

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "explain/shap_reference.hpp"
#include "learn/explain/donors.hpp"
#include "learn/explain/explanation.hpp"
#include "learn/scores.hpp"
#include "methods/trees/model/ensemble.hpp"
#include "shoal/learn/contract.hpp"
#include "shoal/workflow.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelExplain : public InFolder {
protected:
    static constexpr Index rows = 400;

    /// The rows are sorted by a, and so nearly by the target y = 2a + |b| + a step for the level of
    /// g. c has no effect. `two` and `three` are classes of y.
    ParallelExplain() {
        const Matrix noise = normal_rows(rows, 3);
        for (Index i = 0; i < rows; ++i) {
            const double level = static_cast<double>(i * 7 % 3);
            x.append_row(
                std::array{static_cast<double>(i) / 100 - 2, noise(i, 0), noise(i, 1), level});
            y.push_back(2 * x(i, 0) + std::abs(x(i, 1)) + level);
            blurred.push_back(y.back() + noise(i, 2));
            weights.push_back(static_cast<double>(i % 4));
        }
        save_table("d.csv", x);
    }

    void save_table(const std::string& path, const Matrix& features) const {
        std::string text = "a,b,c,g,y,two,three,w\n";
        for (Index i = 0; i < rows; ++i) {
            const double level = features(i, 3);
            text += fmt::format("{},{},{},{},{},{},{},{}\n", features(i, 0), features(i, 1),
                                features(i, 2), std::isnan(level) ? "" : fmt::format("g{}", level),
                                y[i], blurred[i] > 2 ? "yes" : "no",
                                blurred[i] > 3   ? "high"
                                : blurred[i] > 0 ? "middle"
                                                 : "low",
                                weights[i]);
        }
        save_text(path, text);
    }

    static void fit_model(const std::string& line, const std::string& columns = "a,b,c,g") {
        run(fmt::format("{} d.csv --columns {} -o m.h5 --force", line, columns));
    }

    static Vector numbers(const Record& result, const std::string& path) {
        return result.at(path).to_vector<double>();
    }

    /// The result, which must be that of one rank, and must have a summary and plots.
    static Record explained(const std::string& options) {
        Record result = result_of("explain m.h5 " + options);
        EXPECT_THAT(differences(result, serial_result_of("explain m.h5 --threads 2 " + options)),
                    ElementsAre())
            << options;
        Plots plots;
        plot_explanation(result.group("metrics"), result.group("sample"), plots);
        EXPECT_FALSE(plots.plots.empty());
        return result;
    }

    /// For each row and score, the baseline plus the contributions.
    static Vector scores_in(const Record& result) {
        const Vector baseline = numbers(result, "metrics/baseline");
        const Vector parts = numbers(result, "rows/contribution");
        const Index count = std::ssize(baseline);
        const Index width = std::ssize(parts) / rows;
        Vector scores;
        for (Index i = 0; i < rows; ++i) {
            scores.insert(scores.end(), baseline.begin(), baseline.end());
            for (Index at = 0; at < width; ++at)
                scores[i * count + at % count] += parts[i * width + at];
        }
        return scores;
    }

    /// The largest difference between what the SHAP values add up to and what predict gives.
    static double gap_to_prediction(const Record& result, const std::string& data = "d.csv") {
        const Record predicted = result_of("predict m.h5 " + data);
        Vector scores = scores_in(result);
        const auto unit = result.get<std::string>("metrics/unit");
        if (!predicted.contains("rows/probability")) {
            for (double& score : scores) score = unit == "prediction" ? score : std::exp(score);
            return largest_difference(scores, numbers(predicted, "rows/prediction"));
        }
        const Index classes = predicted.at("rows/probability").shape()[1];
        Vector shares;
        for (const double score : scores) {
            if (classes == 2) shares.push_back(unit == "probability" ? 1 - score : 0);
            shares.push_back(score);
        }
        for (Index i = 0; i < rows && unit != "probability"; ++i)
            softmax(&shares[i * classes], classes);
        return largest_difference(shares, numbers(predicted, "rows/probability"));
    }

    Matrix x;
    Vector y;
    Vector blurred;
    Vector weights;
};

/// For tests of many jobs, which run on one rank only.
using Explaining = ParallelExplain;

TEST_F(ParallelExplain, PermutingAColumnAddsTwiceItsVarianceAlthoughTheRowsAreSorted) {
    fit_model("fit linear --target y --step poly:degree=4");
    const Record result = explained("d.csv --repeats 8");
    const Vector importance = numbers(result, "metrics/importance");
    EXPECT_NEAR(importance[0], 2 * 4 * 16.0 / 12, 0.6);  // a is uniform over a length of 4
    EXPECT_NEAR(importance[1], 2 * (1 - 2 / std::numbers::pi), 0.15);
    EXPECT_NEAR(importance[2], 0, 0.01);
    EXPECT_NEAR(importance[3], 2 * 2.0 / 3, 0.12);
    EXPECT_EQ(result.get<double>("metrics/intact_loss"),
              result_of("predict m.h5 d.csv").get<double>("metrics/mse"));

    const auto repeats = result.get<Matrix>("metrics/importance_by_repeat");
    double squares = 0;
    for (const double rise : repeats.row(0)) squares += std::pow(rise - importance[0], 2);
    EXPECT_NEAR(numbers(result, "metrics/importance_sd")[0], std::sqrt(squares / 8), 1e-12);
    EXPECT_THAT(numbers(result_of("explain m.h5 d.csv --repeats 8 --of g,a"), "metrics/importance"),
                ElementsAre(importance[3], importance[0]));
}

TEST_F(ParallelExplain, PermutationTakesCollectiveModelsAndAnyLoss) {
    fit_model("cv knn --target two --step standardize --grid k=5,9 --folds 2", "a,b,c");
    const Record result = explained("d.csv --loss auc --repeats 1 --weights w");
    EXPECT_NEAR(result.get<double>("metrics/intact_loss"),
                1 - numbers(result_of("predict m.h5 d.csv --weights w"), "metrics/auc").back(),
                1e-12);
    const Vector importance = numbers(result, "metrics/importance");
    EXPECT_GT(importance[0], 0.3);
    EXPECT_LT(importance[2], 0.05);
}

TEST_F(ParallelExplain, DonorsAreEveryRowOrFollowTheWeights) {
    Team team(world(), 2);
    const auto times_drawn = [&](const test::Data& data) {
        const std::unique_ptr<Table> table = table_of(team, data);
        const Matrix drawn =
            Donors(*table).draw(Random(1), 1, [](const Block& block, Index i, double* row) {
                *row = static_cast<double>(block.global_row(i));
            });
        Vector times(data.x.rows());
        for (const double row : drawn.values()) ++times[static_cast<Index>(row)];
        return times;
    };
    EXPECT_EQ(times_drawn({x}), Vector(rows, 1));
    const Vector times = times_drawn({x, weights});
    for (Index i = 0; i < rows; ++i)
        EXPECT_NEAR(times[i], 16 * weights[i] / 1.5, weights[i] > 0 ? 2 : 0);
}

TEST_F(Explaining, DependenceIsTheMeanPredictionForAlteredRows) {
    // The step groups by g, so another value of g also changes the group.
    for (const std::string model :
         {"linear --target y --step center:by=g", "boosting --target three --trees 3"}) {
        fit_model("fit " + model);
        const Record result = explained("d.csv --by dependence --of g,a --points 7 --weights w");
        EXPECT_THAT(result.get<std::vector<std::string>>("metrics/dependence/g/grid"),
                    ElementsAre("g0", "g1", "g2"));
        const Vector grid = numbers(result, "metrics/dependence/a/grid");
        ASSERT_EQ(grid.size(), 7);
        EXPECT_NEAR(grid[0], -1.8, 0.02);
        EXPECT_NEAR(grid[3], 0, 0.02);

        for (const Index column : {0, 3}) {
            Matrix altered = x;
            for (Index i = 0; i < rows; ++i) altered(i, column) = column == 0 ? grid[2] : 2;
            save_table("altered.csv", altered);
            const Record all = result_of("predict m.h5 altered.csv");
            const Vector predicted = numbers(
                all, all.contains("rows/probability") ? "rows/probability" : "rows/prediction");
            const Index width = std::ssize(predicted) / rows;
            Vector means(width);
            for (Index at = 0; at < std::ssize(predicted); ++at)
                means[at % width] += weights[at / width] * predicted[at] / (1.5 * rows);
            const Vector found = numbers(
                result, column == 0 ? "metrics/dependence/a/mean" : "metrics/dependence/g/mean");
            EXPECT_LT(largest_difference(std::span(found).subspan(2 * width, width), means), 1e-12);
        }
    }
}

TEST_F(Explaining, AColumnOfFewValuesHasThemAllOnItsGrid) {
    for (Index i = 0; i < rows; ++i) x(i, 2) = i == 77 ? 5 : 0;
    save_table("d.csv", x);
    fit_model("fit linear --target y");
    EXPECT_THAT(numbers(explained("d.csv --by dependence --of c"), "metrics/dependence/c/grid"),
                ElementsAre(0, 5));
}

TEST_F(ParallelExplain, AForestsShapValuesAreTheSumOverAllCoalitions) {
    for (Index i = 0; i < rows; i += 9) x(i, i % 4) = NAN;
    save_table("d.csv", x);
    fit_model("fit forest --target three --trees 2 --max-depth 6");
    const Record result = explained("d.csv --by shap --weights w");
    EXPECT_LT(gap_to_prediction(result), 1e-13);

    const std::unique_ptr<Model> model = open_result({.ranks = world()}, "m.h5").model();
    const TreeEnsemble& forest = dynamic_cast<const ModelFor<Forest>&>(*model).fields();
    constexpr Index checked = 40;
    Vector expected(checked * 4 * 3);
    for (Index at = 0; at < 2 * 3; ++at) {
        const Index c = at % 3;
        const trees::Tree tree = trees::read_tree(forest, at / 3);
        ShapReference reference(tree, {0, 1, 2, 3}, [&](double leaf) {
            Vector shares(3);
            tree.add_leaf(leaf, 3, 0.5, shares.data());
            return shares[c];
        });
        for (Index i = 0; i < rows; ++i) reference.add_background(x.row(i), weights[i]);
        for (Index i = 0; i < checked; ++i) {
            const Vector values = reference.values(x.row(i));
            for (Index j = 0; j < 4; ++j) expected[(i * 4 + j) * 3 + c] += values[j];
        }
    }
    const Vector found = numbers(result, "rows/contribution");
    EXPECT_LT(largest_difference(std::span(found).first(expected.size()), expected), 1e-13);
}

TEST_F(Explaining, ShapValuesAddUpToThePrediction) {
    for (const std::string model :
         {"fit tree --target two", "fit bagging --target y --trees 2 --exact-levels 2",
          "fit boosting --target two --trees 3 --step dummies --step poly --step select:keep=5",
          "fit boosting --target three --trees 2", "fit linear --target y --no-intercept",
          "cv logistic --target two --grid ridge=1,2 --folds 2 --step standardize",
          "fit logistic --target three --ridge 1",
          "fit linear --target y --step poly --step pca:components=2,columns=a+b --step minmax"}) {
        fit_model(model);
        const Record result = explained("d.csv --by shap");
        EXPECT_EQ(result.at("rows/contribution").shape()[1], 4) << model;
        EXPECT_LT(gap_to_prediction(result), 1e-11) << model;
    }
}

TEST_F(Explaining, FollowsTheObjectiveOfBoosting) {
    fit_model("fit boosting --target w --task regression --objective poisson --trees 3");
    const Record counts = explained("d.csv --by shap");
    EXPECT_EQ(counts.get<std::string>("metrics/unit"), "log of the prediction");
    EXPECT_LT(gap_to_prediction(counts), 1e-13);

    fit_model("fit boosting --target y --objective quantile:0.9 --trees 3");
    EXPECT_EQ(explained("d.csv --repeats 1").get<double>("metrics/intact_loss"),
              result_of("predict m.h5 d.csv").get<double>("metrics/pinball"));
}

// All components span the same space as the columns, so the model is the same with the steps.
TEST_F(ParallelExplain, ALinearModelsShapValuesAreItsCentredTerms) {
    fit_model("fit linear --target y");
    const Vector slopes = numbers(load("m.h5"), "model/coefficients");
    const Record result = explained("d.csv --by shap");
    const Vector found = numbers(result, "rows/contribution");
    EXPECT_NEAR(found[4 * 7], slopes[0] * (x(7, 0) + 0.005), 1e-12);
    EXPECT_NEAR(found[4 * 1 + 3] - found[3], slopes[3], 1e-12);
    EXPECT_NEAR(numbers(result, "metrics/mean_abs_contribution")[0], slopes[0], 1e-12);

    fit_model("fit linear --target y --step dummies:drop-first --step pca:components=5");
    EXPECT_LT(largest_difference(numbers(explained("d.csv --by shap"), "rows/contribution"), found),
              1e-10);
}

TEST_F(ParallelExplain, TakesAModelAndRowsInMemory) {
    const Session session{.ranks = world()};
    const Range mine = world().share_of(rows);
    const Vector own(y.begin() + mine.begin, y.begin() + mine.end);
    const shoal::Data data = shoal::Data(x.view().slice(mine.begin, mine.size())).with("y", own);
    const Result forest = shoal::fit(session, "forest", data, {{"target", "y"}, {"trees", 3}});
    forest.save("m.h5");
    save("d.h5", with(with({}, "X", x), "y", y));
    for (const std::string by : {"permutation", "dependence", "shap"}) {
        const Result result = explain(session, forest, data, {{"by", by}});
        EXPECT_EQ(result.kind(), ResultKind::explanation);
        result.save("shown.h5", true);
        EXPECT_THAT(open_result(session, "shown.h5").summary(), HasSubstr(result.summary()));
        EXPECT_THAT(result.page(), AllOf(HasSubstr("of forest for y</h1>"), HasSubstr("<svg")));
        const Record expected = result_of("explain m.h5 d.h5 --by " + by);
        Record found;
        for (const auto& [path, array] : expected.entries()) found.put(path, result.gather(path));
        EXPECT_THAT(differences(found, expected), ElementsAre()) << by;
    }
}

TEST_F(Explaining, SparseRowsGiveWhatDenseOnesDo) {
    Matrix wide(rows, 300);
    for (Index i = 0; i < rows; ++i) {
        wide(i, 5) = std::max(x(i, 0), 0.0);
        wide(i, i % 4 * 3) = x(i, 1);
    }
    const SparseRows entries = SparseRows::of(wide.view());
    const shoal::Data sparse = shoal::Data(entries).with("y", y);
    const Session session{.ranks = alone()};
    const Result model = shoal::fit(session, "knn", sparse, {{"target", "y"}});
    for (const auto& [by, path] :
         {std::pair("permutation", "importance"), std::pair("dependence", "dependence/x5/mean")}) {
        const OptionValues options{{"by", by}, {"of", "x5"}};
        const Vector found = numbers(explain(session, model, sparse, options).metrics(), path);
        EXPECT_GT(found.back(), 1);
        EXPECT_EQ(
            found,
            numbers(explain(session, model, shoal::Data(wide).with("y", y), options).metrics(),
                    path));
    }
}

TEST_F(Explaining, TakesModelsOfTheFirstRelease) {
    const std::string folder = SHOAL_SOURCE_DIR "/tests/released/a0b3245/";
    for (const std::string name : {"tree", "cv-forest", "boosting", "linear", "logistic"}) {
        const std::string operands = fmt::format("{0}{1}.h5 {0}table.csv", folder, name);
        const Record result = result_of(fmt::format("explain {} --by shap", operands));
        EXPECT_GT(std::ranges::max(numbers(result, "metrics/mean_abs_contribution")), 0) << name;
        EXPECT_GT(std::ranges::max(
                      numbers(result_of("explain --repeats 1 " + operands), "metrics/importance")),
                  0)
            << name;
    }
}

TEST_F(Explaining, SaysWhichDerivedColumnsDoNotFollowTheirSource) {
    fit_model("fit linear --target y --derive half=a/2 --derive a2=half**2 --derive b2=b**2",
              "a,a2,b2");
    EXPECT_THAT(run("explain m.h5 d.csv"), HasSubstr("a also enters the model through a2."));
    EXPECT_THAT(run("explain m.h5 d.csv --of a2"), Not(HasSubstr("also enters")));
    EXPECT_THAT(refusal("explain m.h5 d.csv --of b"), HasSubstr("only through b2."));
}

TEST_F(ParallelExplain, AnExportedExplanationNamesItsColumns) {
    for (const std::string target : {"y", "three"}) {
        fit_model("fit forest --trees 2 --max-depth 2 --target " + target);
        run("explain m.h5 d.csv --by shap --force -o direct.csv");
        run("explain m.h5 d.csv --by shap --force -o shap.h5");
        run("export shap.h5 --force -o exported.csv");
        EXPECT_EQ(text_of("exported.csv"), text_of("direct.csv"));
    }
    run("explain m.h5 d.csv --of b -o importance.h5");
    run("export importance.h5 -o importance.csv");
    const Record stored = load("importance.h5");
    EXPECT_EQ(text_of("importance.csv"), fmt::format("column,importance,importance_sd\nb,{},{}\n",
                                                     numbers(stored, "metrics/importance")[0],
                                                     numbers(stored, "metrics/importance_sd")[0]));
}

TEST_F(Explaining, CurvesOfDependenceShareTheirScale) {
    fit_model("fit linear --target y");
    const Record metrics =
        result_of("explain m.h5 d.csv --by dependence --of a,c").group("metrics");
    Plots plots;
    plot_explanation(metrics, {}, plots);
    const Vector strong = numbers(metrics, "dependence/a/mean");
    EXPECT_THAT(std::get<Chart>(plots.plots.back().drawing).y_covers,
                ElementsAre(strong.front(), strong.back()));
}

TEST_F(ParallelExplain, SaysWhyItCannot) {
    const auto refused = [](const std::string& options) {
        return refusal("explain m.h5 d.csv -o out.h5 " + options);
    };
    fit_model("fit knn --target y", "a,b");
    EXPECT_THAT(refused("--by shap"), HasSubstr("knn has no exact SHAP values"));
    EXPECT_THAT(refused("--of aa"), HasSubstr("the model has no column 'aa'"));
    EXPECT_THAT(refused("--by dependence --repeats 2"), HasSubstr("only for --by permutation"));
    EXPECT_THAT(refused("--loss auc"), HasSubstr("does not suit the target"));
    save_text("bare.csv", "a,b\n1,2\n3,4\n");
    EXPECT_THAT(refusal("explain m.h5 bare.csv"), HasSubstr("needs the target y"));
    fit_model("fit tree --target y --step pca", "a,b");
    EXPECT_THAT(refused("--by shap"), HasSubstr("the step pca makes a column out of several"));
    fit_model("fit linear --target y --step pca --step poly", "a,b");
    EXPECT_THAT(refused("--by shap"), HasSubstr("the step poly after it is not linear"));
    fit_model("fit kmeans --k 2", "a,b");
    EXPECT_THAT(refused(""), HasSubstr("needs a model that predicts a target"));
}

}  // namespace shoal::test
