#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "algebra/distributions.hpp"
#include "methods/linear/scatter_factor.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

/// Of a fit to two classes, from the Fisher information of all rows.
double error_of_last_slope(const Data& data, const Record& fitted) {
    const Index p = data.x.columns();
    const auto slopes = fitted.get<Vector>("model/coefficients");
    const auto intercept = fitted.get<double>("model/intercept");
    Matrix information(1 + p, 1 + p);
    for (Index i = 0; i < data.x.rows(); ++i) {
        const auto term = [&](Index j) { return j == 0 ? 1 : data.x(i, j - 1); };
        const double share =
            1 / (1 + std::exp(std::inner_product(slopes.begin(), slopes.end(),
                                                 data.x.row(i).begin(), intercept)));
        for (Index a = 0; a <= p; ++a) {
            for (Index b = 0; b <= p; ++b)
                information(a, b) += share * (1 - share) * term(a) * term(b);
        }
    }
    return 1 / cholesky(information).value()(p, p);
}

/// Classes drawn from a softmax of the first columns.
Data softmax_classes(Index rows, Index columns, Index classes) {
    Data data{.x = normal_rows(rows, columns), .classes = classes};
    for (Index i = 0; i < rows; ++i) {
        Vector cumulative;
        for (Index c = 0; c < classes; ++c)
            cumulative.push_back((c == 0 ? 0 : cumulative.back()) +
                                 std::exp(data.x(i, c % columns)));
        data.y.push_back(static_cast<double>(Random(2).weighted(cumulative, i)));
        data.x(i, 0) = 100 + 30 * data.x(i, 0);
    }
    return data;
}

/// The largest entry of the gradient of half the penalised deviance, which is 0 at its minimum.
double steepest_slope(const Data& data, const Record& fit, double ridge) {
    const auto shares = fit.get<Matrix>("rows/probability");
    const Vector coefficients = fit.at("model/coefficients").to_vector<double>();
    const Index p = data.x.columns();
    const Index first = data.classes - std::ssize(coefficients) / p;
    double steepest = 0;
    for (Index c = first; c < data.classes; ++c) {
        for (Index j = -1; j < p; ++j) {
            double slope = j < 0 ? 0 : ridge * coefficients[(c - first) * p + j];
            for (Index i = 0; i < data.x.rows(); ++i)
                slope += (shares(i, c) - (data.y[i] == static_cast<double>(c) ? 1 : 0)) *
                         (j < 0 ? 1 : data.x(i, j));
            steepest = std::max(steepest, std::abs(slope));
        }
    }
    return steepest;
}

}  // namespace

TEST(ParallelLinear, ALineHasTheTextbooksTable) {
    // Sxx = 10, Sxy = 8, Syy = 10, so the RSS is 3.6 on 3 degrees of freedom.
    const Record all =
        fit("linear", {}, {.x = Matrix(5, 1, {1, 2, 3, 4, 5}), .y = {1, 3, 2, 5, 4}}).all;
    EXPECT_NEAR(all.get<double>("model/intercept"), 0.6, 1e-14);
    EXPECT_NEAR(all.get<Vector>("model/coefficients")[0], 0.8, 1e-14);
    EXPECT_LT(largest_difference(all.get<Vector>("model/standard_errors"),
                                 Vector{std::sqrt(1.2 * 1.1), std::sqrt(0.12)}),
              1e-14);
    EXPECT_NEAR(all.get<double>("metrics/r2"), 0.64, 1e-14);
    // With 3 degrees of freedom the t distribution has a closed form.
    const double angle = std::atan(0.8 / std::sqrt(0.12 * 3));
    EXPECT_NEAR(all.get<Vector>("metrics/p_values")[1],
                1 - 2 / M_PI * (angle + std::sin(angle) * std::cos(angle)), 1e-13);
    EXPECT_NEAR(
        fit("linear", {{"ridge", "6"}}, {.x = Matrix(5, 1, {1, 2, 3, 4, 5}), .y = {1, 3, 2, 5, 4}})
            .all.get<Vector>("model/coefficients")[0],
        0.5, 1e-14);
}

TEST(ParallelLinear, PowersThatTheNormalEquationsWouldLoseAreRecovered) {
    Data data{Matrix(500, 8)};
    for (Index i = 0; i < 500; ++i) {
        for (Index j = 0; j < 8; ++j)
            data.x(i, j) = std::pow(3 + static_cast<double>(i) / 128, static_cast<double>(j + 1));
        data.y.push_back(std::accumulate(data.x.row(i).begin(), data.x.row(i).end(), 1.0));
    }
    EXPECT_LT(largest_difference(fit("linear", {}, data).all.get<Vector>("model/coefficients"),
                                 Vector(8, 1.0)),
              1e-3);
}

TEST(ParallelLinear, ManyTermsGoByTheirScatterMatrixUnlessThatWouldLoseDigits) {
    constexpr Index p = 200;
    for (const double likeness : {0.0, 1.0}) {
        // Some columns may be their own noise less twice that of the column before. Each is then
        // far from the span of the earlier ones, and yet together they are nearly dependent.
        Data data{normal_rows(900, p)};
        const Matrix noise = data.x;
        for (Index i = 0; i < 900; ++i) {
            for (Index j = 1; j < 20; ++j) data.x(i, j) -= 2 * likeness * noise(i, j - 1);
            data.x(i, p - 1) += 1000;
            data.y.push_back(std::accumulate(data.x.row(i).begin(), data.x.row(i).end(), 0.0));
            data.weights.push_back(static_cast<double>(1 + i % 3));
        }
        // Each row comes twice, with opposite residuals, so that all coefficients are exactly 1.
        for (Index i = 0; i < 900; ++i) {
            data.x.append_row(Vector(data.x.row(i).begin(), data.x.row(i).end()));
            data.y.push_back(data.y[i] - 1);
            data.y[i] += 1;
            data.weights.push_back(data.weights[i]);
        }
        Team team(world(), 1);
        EXPECT_EQ(linear::factors_by_scatter(*table_of(team, data), 1, {}).empty(), likeness > 0);
        const Record all = fit("linear", {}, data).all;
        EXPECT_LT(largest_difference(all.get<Vector>("model/coefficients"), Vector(p, 1.0)),
                  likeness > 0 ? 1e-4 : 1e-11);
        EXPECT_NEAR(all.get<double>("metrics/mse"), 1, 1e-11);
        const auto serial = [&] { return fit("linear", {}, data, {}, {.ranks = alone()}).all; };
        EXPECT_THAT(differences(world().from_root(serial), all), ElementsAre());
    }
}

TEST(ParallelLinear, DependentColumnsAreNamedAndChangeNoPrediction) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
        Data plain{normal_rows(300, 2), {}, precision};
        Data wide{Matrix(300, 5), {}, precision};
        for (Index i = 0; i < 300; ++i) {
            wide.x.set_row(i, Vector{plain.x(i, 0), 0.1 * plain.x(i, 0) + 3, 7, plain.x(i, 1),
                                     plain.x(i, 0) - plain.x(i, 1)});
            plain.y.push_back(std::sin(plain.x(i, 0)) + plain.x(i, 1));
        }
        wide.y = plain.y;
        const Fitted fitted = fit("linear", {}, wide);
        EXPECT_THAT(fitted.warnings, ElementsAre(HasSubstr("x1, x2, x4")));
        EXPECT_LT(largest_difference(fitted.all.get<Vector>("rows/prediction"),
                                     fit("linear", {}, plain).all.get<Vector>("rows/prediction")),
                  1e-12);
    }
}

TEST(ParallelLinear, AWideRidgeIsThatOfTheSameRowsRepeated) {
    // Rows that are given four times are too many for the dual form, and a weight of 4 is not.
    for (const double size_of_first : {1.0, 1e7}) {
        Data few{.x = normal_rows(30, 100)};
        Data many;
        for (Index i = 0; i < 30; ++i) {
            few.x(i, 0) *= size_of_first;
            few.x(i, 1) += 50;
            few.y.push_back(few.x(i, 1) - few.x(i, 2));
            few.weights.push_back(static_cast<double>(3 + i % 3));
            for (Index copy = 0; copy < 3 + i % 3; ++copy) {
                many.x.append_row(few.x.row(i));
                many.y.push_back(few.y.back());
            }
        }
        for (const char* no_intercept : {"false", "true"}) {
            const Settings settings{{"ridge", "30"}, {"no-intercept", no_intercept}};
            const Record found = fit("linear", settings, few).all;
            const Record expected = fit("linear", settings, many).all;
            for (const char* path :
                 {"model/intercept", "model/coefficients", "model/standard_errors", "metrics/mse",
                  "metrics/r2", "metrics/residual_df"}) {
                EXPECT_THAT(found.at(path).to_vector<double>(),
                            testing::Pointwise(testing::NanSensitiveDoubleNear(1e-8),
                                               expected.at(path).to_vector<double>()))
                    << path;
            }
        }
    }
}

TEST(ParallelLinear, AWideRidgeNeedsNoMatrixOfAllTerms) {
    Data data{.x = normal_rows(8, 50'000), .y = {1, 2, 3, 4, 5, 6, 7, 8}};
    const Conditions tight{.spare_memory = 1 << 20};
    EXPECT_GT(fit("linear", {{"ridge", "1"}}, data, {}, tight).all.get<double>("metrics/r2"),
              0.999);
    for (Index i = 0; i < 8; ++i) data.x(i, 0) *= 1e9;
    EXPECT_THAT(refusal_of([&] {
                    fit("linear", {{"ridge", "1"}}, data, {}, tight);
                }),
                HasSubstr("standardize the columns"));
}

TEST(ParallelLogistic, TwoGroupsHaveTheirLogOddsAndWoolfsErrors) {
    const Record all =
        fit("logistic", {},
            {Matrix(4, 1, {0, 0, 1, 1}), {30, 10, 20, 40}, Precision::float64, {0, 1, 0, 1}, 2})
            .all;
    EXPECT_NEAR(all.get<double>("model/intercept"), std::log(10 / 30.0), 1e-8);
    EXPECT_NEAR(all.get<Vector>("model/coefficients")[0], std::log(6), 1e-8);
    const Vector errors{std::sqrt(1 / 30.0 + 1 / 10.0),
                        std::sqrt(1 / 30.0 + 1 / 10.0 + 1 / 20.0 + 1 / 40.0)};
    EXPECT_LT(largest_difference(all.get<Vector>("model/standard_errors"), errors), 1e-8);
    EXPECT_NEAR(all.get<Vector>("metrics/p_values")[1],
                std::erfc(std::log(6) / errors[1] / std::sqrt(2)), 1e-10);
}

TEST(ParallelLogistic, BothOptimisersReachTheMinimum) {
    for (const Index classes : {2, 4, 19}) {  // the last is past Newton's method
        const Data data = softmax_classes(600, 3, classes);
        for (const double ridge : {0.0, 5.0}) {
            const Fitted fitted =
                fit("logistic", {{"ridge", std::to_string(ridge)}, {"tol", "1e-14"}}, data);
            EXPECT_THAT(fitted.warnings, ElementsAre());
            EXPECT_LT(steepest_slope(data, fitted.all, ridge), 1e-3) << classes << ' ' << ridge;
            EXPECT_EQ(fitted.all.at("model/intercept").size(),
                      ridge > 0 && classes > 2 ? classes : classes - 1);
        }
    }
}

TEST(ParallelLogistic, ManyTermsReachTheMinimumWhetherTheRidgeKeepsThemApartOrNot) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
        for (const double size_of_twins : {1.0, 1e3}) {
            Data data = softmax_classes(200, 520, 2);
            data.precision = precision;
            for (Index i = 0; i < 200; ++i) data.x(i, 5) = data.x(i, 6) *= size_of_twins;
            for (const char* no_intercept : {"false", "true"}) {
                const Settings settings{
                    {"ridge", "5"}, {"tol", "1e-15"}, {"no-intercept", no_intercept}};
                const Fitted fitted = fit("logistic", settings, data);
                EXPECT_THAT(fitted.warnings, ElementsAre());
                const auto slopes = fitted.all.get<Vector>("model/coefficients");
                EXPECT_NEAR(slopes[5] / slopes[6], 1, 1e-3);
                if (no_intercept == std::string("true"))
                    continue;  // the intercept's slope is not 0
                EXPECT_LT(steepest_slope(data, fitted.all, 5), 1e-2) << size_of_twins;
            }
        }
    }
}

TEST(ParallelLogistic, AHessianFromASampleLeadsToTheSameMinimum) {
    // A term of 40 rows is misjudged by the sample, and one of 2 is not in it at all.
    for (const Index every : {1, 2500, 50'000}) {
        Data data = softmax_classes(100'000, 3, 2);
        for (Index i = 0; i < data.x.rows(); ++i) data.x(i, 2) = i % every == 0 ? data.x(i, 2) : 0;
        data.x(0, 2) = data.x(50'000, 2) = 1;
        data.y[0] = 1 - data.y[50'000];
        const Fitted fitted = fit("logistic", {}, data);
        EXPECT_THAT(fitted.warnings, ElementsAre());
        const auto slopes = fitted.all.get<Vector>("model/coefficients");
        const Record finer = fit("logistic", {{"tol", "1e-15"}}, data).all;
        const auto errors = finer.get<Vector>("model/standard_errors");
        EXPECT_LT(steepest_slope(data, finer, 0), 1e-2);
        for (Index j = 0; j < 3; ++j)
            EXPECT_NEAR(slopes[j], finer.get<Vector>("model/coefficients")[j], 2e-3 * errors[1 + j])
                << every;
        EXPECT_NEAR(fitted.all.get<Vector>("model/standard_errors")[3] /
                        error_of_last_slope(data, fitted.all),
                    1, 1e-9);
    }
}

TEST(ParallelLogistic, SeparationIsReportedAlsoOfSomeRows) {
    Data data = softmax_classes(200, 3, 2);
    for (Index i = 0; i < 200; ++i) data.x(i, 2) = i < 20 && data.y[i] == 1 ? 1 : 0;
    EXPECT_THAT(fit("logistic", {}, data).warnings, ElementsAre(HasSubstr("certainty by x2,")));
    for (Index i = 0; i < 200; ++i) data.x(i, 2) = data.y[i] + 0.3 * std::sin(i);
    EXPECT_THAT(fit("logistic", {}, data).warnings, ElementsAre(HasSubstr("perfect separation")));
    EXPECT_THAT(fit("logistic", {{"ridge", "1"}}, data).warnings, ElementsAre());
}

using ParallelTerms = InFolder;

TEST_F(ParallelTerms, CategoriesBecomeDummiesWithoutTheFirstLevel) {
    save_text("d.csv", "kind,y\nb,3\na,1\nc,10\nb,5\na,1\nc,12\n");
    const Record model = result_of("fit linear d.csv --target y").group("model");
    EXPECT_THAT(model.get<std::vector<std::string>>("terms"), ElementsAre("kind=b", "kind=c"));
    EXPECT_LT(largest_difference(model.get<Vector>("coefficients"), Vector{3, 10}), 1e-13);
    save_text("new.csv", "kind\na\nz\n");
    EXPECT_THAT(refusal("predict result.h5 new.csv"),
                AllOf(HasSubstr("line 3"), HasSubstr("not seen")));
}

TEST_F(ParallelTerms, WithNoInterceptTheFirstCategoryKeepsAllLevels) {
    save_text("d.csv", "g,x,y\na,1,11\na,3,13\nb,1,20\nb,2,24\n");
    const Record means = result_of("fit linear d.csv --target y --columns g --no-intercept");
    EXPECT_THAT(means.get<std::vector<std::string>>("model/terms"), ElementsAre("g=a", "g=b"));
    EXPECT_LT(largest_difference(means.get<Vector>("model/coefficients"), Vector{12, 22}), 1e-12);
    // The RSS is 10, on two degrees of freedom, and each mean has two rows.
    EXPECT_LT(largest_difference(means.get<Vector>("model/standard_errors"),
                                 Vector{NAN, std::sqrt(2.5), std::sqrt(2.5)}),
              1e-12);
    EXPECT_THAT(run("show result.h5"), Not(HasSubstr("(intercept)")));
    EXPECT_LT(largest_difference(means.get<Vector>("rows/prediction"), Vector{12, 12, 22, 22}),
              1e-12);

    // Without the first row, the slope is 107 / 14.
    for (const std::string folds : {"loo", "4"}) {
        const Record cv =
            result_of("cv linear d.csv --target y --columns x --no-intercept --folds " + folds);
        EXPECT_NEAR(cv.get<Vector>("rows/prediction")[0], 107.0 / 14, 1e-12);
    }
}

TEST_F(ParallelTerms, RowsOfWeightZeroBringNoLevelClassOrGap) {
    const std::string rows =
        "g,x,y,w,site\nb,1,0,1,p\nb,3,1,1,q\nc,1,1,2,r\nc,2,0,1,p\nc,5,1,1,q\nb,4,0,3,r\n";
    save_text("clean.csv", rows);
    save_text("d.csv", rows + "a,1,0,0,p\nb,,1,0,p\nb,inf,1,0,p\nc,1,7,0,other\n");
    for (const std::string job :
         {"fit logistic --drop site", "fit logistic --drop site --missing drop-columns",
          "cv logistic --ridge 1 --group site --folds loo"}) {
        const Record clean = result_of(job + " clean.csv --target y --weights w");
        const Record all = result_of(job + " d.csv --target y --weights w");
        for (const char* group : {"model", "metrics"})
            EXPECT_THAT(differences(all.group(group), clean.group(group)), ElementsAre()) << job;
        EXPECT_EQ(all.at("rows/prediction").size(), 10);
    }
}

TEST(Distributions, HaveTheirKnownTails) {
    EXPECT_NEAR(two_sided_p(1, 1), 0.5, 1e-15);
    EXPECT_NEAR(two_sided_p(1.959963984540054, HUGE_VAL), 0.05, 1e-15);
    EXPECT_NEAR(two_sided_p(1.959963984540054, 1e10), 0.05, 1e-6);
    EXPECT_NEAR(chance_of_at_most(0, 1000) / 0x1p-1000, 1, 1e-12);
    EXPECT_NEAR(chance_of_at_most(500'000'000, 1'000'000'001), 0.5, 1e-9);
}

}  // namespace shoal::test
