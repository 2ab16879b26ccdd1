#include <cmath>
#include <numbers>
#include <set>

#include "support/folder.hpp"
#include "support/reference.hpp"

namespace shoal::test {
namespace {

constexpr std::array covariance_kinds{"full", "tied", "diag", "spherical"};

/// Whether the clusters are those that `blobs` made, under any numbering.
bool finds_the_blobs(const Record& all, Index k) {
    const auto labels = all.get<std::vector<Index>>("rows/cluster");
    std::set<std::pair<Index, Index>> pairs;
    for (Index i = 0; i < std::ssize(labels); ++i)
        pairs.emplace(labels[i], blob_of(i, std::ssize(labels), k));
    return std::ssize(pairs) == k && std::ssize(std::set(labels.begin(), labels.end())) == k;
}

Matrix with_singular_columns(const Matrix& x, Index k) {
    Matrix wide;
    for (Index i = 0; i < x.rows(); ++i) {
        Vector row{x(i, 0), x(i, 1), x(i, 0) * 1e8, 1e15};
        for (Index c = 0; c < k; ++c) row.push_back(blob_of(i, x.rows(), k) == c ? 1 : 0);
        wide.append_row(row);
    }
    return wide;
}

}  // namespace

TEST(ParallelMixture, OneComponentHasTheClosedForm) {
    const Matrix x = blobs(500, 2, 2);
    const Matrix s = reference::scatter(x);
    const double mean_variance = (s(0, 0) + s(1, 1)) / 2;
    const Vector determinants{s(0, 0) * s(1, 1) - s(0, 1) * s(0, 1),
                              s(0, 0) * s(1, 1) - s(0, 1) * s(0, 1), s(0, 0) * s(1, 1),
                              mean_variance * mean_variance};
    const Vector parameters{5, 5, 4, 3};
    const std::vector<Shape> shapes{{1, 2, 2}, {2, 2}, {1, 2}, {1}};
    for (std::size_t i = 0; i < covariance_kinds.size(); ++i) {
        const Record all = fit("gmm", {{"covariance", covariance_kinds[i]}, {"reg", "0"}}, {x}).all;
        const double expected =
            -500 * (std::log(2 * std::numbers::pi) + 1 + std::log(determinants[i] / 500 / 500) / 2);
        EXPECT_NEAR(all.get<double>("metrics/log_likelihood"), expected, 1e-9);
        EXPECT_NEAR(all.get<double>("metrics/bic"), -2 * expected + parameters[i] * std::log(500),
                    1e-8);
        EXPECT_NEAR(all.get<double>("metrics/aic"), -2 * expected + 2 * parameters[i], 1e-8);
        EXPECT_EQ(all.at("model/covariances").shape(), shapes[i]);
    }
}

TEST(ParallelMixture, TheRidgeIsInTheColumnsOwnUnits) {
    const Matrix x = blobs(500, 2, 2);
    const Matrix s = reference::scatter(x);
    const Record all = fit("gmm", {{"reg", "0"}, {"ridge", "0.5"}}, {x}).all;
    EXPECT_LT(largest_difference(
                  all.at("model/covariances").to_vector<double>(),
                  Vector{s(0, 0) / 500 + 0.5, s(0, 1) / 500, s(0, 1) / 500, s(1, 1) / 500 + 0.5}),
              1e-10);
}

TEST(ParallelMixture, AStepGivesTheMomentsOfTheResponsibilities) {
    const Data data{blobs(600, 3, 3, 1)};
    const Matrix start = every_nth_row(data.x, 200);
    const auto after = [&](const char* steps) {
        return fit("gmm", {{"max-iter", steps}, {"tol", "0"}, {"reg", "0"}}, data, start).all;
    };
    const auto responsibilities = after("2").get<Matrix>("rows/probability");
    const Record next = after("3");
    Vector r;
    double total = 0;
    for (Index i = 0; i < 600; ++i) total += r.emplace_back(responsibilities(i, 2));
    Matrix covariance = reference::scatter(data.x, r);
    for (double& entry : covariance.values()) entry /= total;
    const Vector covariances = next.at("model/covariances").to_vector<double>();
    EXPECT_NEAR(next.get<Vector>("model/weights")[2], total / 600, 1e-13);
    EXPECT_LT(
        largest_difference(next.get<Matrix>("model/means").row(2), reference::mean(data.x, r)),
        1e-12);
    EXPECT_LT(largest_difference(std::span(covariances).last(9), covariance.values()), 1e-12);
}

TEST(ParallelMixture, TheLikelihoodNeverFalls) {
    for (std::uint64_t seed = 0; seed < 24; ++seed) {
        const Random random(seed);
        const Index k = 2 + random.below(4, 0);
        Data data{blobs(200 + random.below(400, 1), 2 + random.below(6, 2), 3, 1.5, seed),
                  {},
                  seed % 3 == 0 ? Precision::float32 : Precision::float64};
        if (seed % 5 == 0) data.x = with_singular_columns(data.x, 3);
        for (Index i = 0; i < data.x.rows() && seed % 2 == 0; ++i)
            data.weights.push_back(3 * random.stream(1).uniform(i));
        const Settings settings{{"k", std::to_string(k)},
                                {"covariance", covariance_kinds[seed % 4]},
                                {"tol", "0"},
                                {"max-iter", "15"}};
        const auto curve =
            fit("gmm", settings, data).all.get<Vector>("metrics/log_likelihood_curve");
        ASSERT_EQ(curve.size(), 16U);
        const double rounding =
            data.precision == Precision::float32 || seed % 5 == 0 ? 1e-6 : 1e-12;
        for (std::size_t i = 1; i < curve.size(); ++i) {
            EXPECT_GE(curve[i], curve[i - 1] - rounding * std::abs(curve[i]))
                << "seed " << seed << ", step " << i;
        }
    }
}

TEST(ParallelMixture, NoColumnsUnitMatters) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
        Matrix x = blobs(900, 70, 3);
        for (Index i = 0; i < x.rows(); ++i) {
            for (double& value : x.row(i)) value *= 1e-6;
            x(i, 0) = x(i, 0) * 1e6 + 1e5;
            x(i, 1) = 1e20 * Random(3).uniform(i);
        }
        const Fitted fitted = fit("gmm", {{"k", "3"}}, {x, {}, precision});
        EXPECT_TRUE(finds_the_blobs(fitted.all, 3));
        EXPECT_THAT(fitted.warnings, ElementsAre());
    }
}

TEST(ParallelMixture, FindsClustersBesideIdleColumnsOfAnyScale) {
    // Only the given scales show the first table's clusters, and only standardising the second's.
    Matrix narrow_idle = normal_rows(1200, 10);
    Matrix wide_idle = normal_rows(1200, 4);
    for (Index i = 0; i < 1200; ++i) {
        const auto blob = static_cast<double>(blob_of(i, 1200, 4));
        narrow_idle(i, 0) += 12 * blob;
        for (Index j = 0; j < 3; ++j) wide_idle(i, j) += blob == static_cast<double>(j) ? 14 : 0;
        wide_idle(i, 3) *= 1e4;
    }
    EXPECT_TRUE(finds_the_blobs(fit("gmm", {{"k", "4"}}, {narrow_idle}).all, 4));
    EXPECT_FALSE(
        finds_the_blobs(fit("gmm", {{"k", "4"}, {"init", "standardized"}}, {narrow_idle}).all, 4));
    EXPECT_TRUE(finds_the_blobs(fit("gmm", {{"k", "4"}}, {wide_idle}).all, 4));

    Matrix binary_idle = normal_rows(1200, 4);
    for (Index i = 0; i < 1200; ++i) {
        binary_idle(i, 0) = narrow_idle(i, 0);
        for (double& value : binary_idle.row(i).subspan(1)) value = value > 1 ? 1 : 0;
    }
    for (const char* kind : {"full", "diag", "tied"})
        EXPECT_TRUE(
            finds_the_blobs(fit("gmm", {{"k", "4"}, {"covariance", kind}}, {binary_idle}).all, 4))
            << kind;
}

TEST(ParallelMixture, OneWildRowDoesNotInflateTheRegularisation) {
    Matrix x = normal_rows(1000, 2);
    x(500, 0) = x(500, 1) = 9'999'999;
    const Record all = fit("gmm", {{"k", "2"}, {"covariance", "diag"}, {"reg", "0.5"}}, {x}).all;
    const Index heavy = all.get<Vector>("model/weights")[0] > 0.5 ? 0 : 1;
    EXPECT_THAT(all.get<Matrix>("model/covariances").row(heavy)[0], testing::DoubleNear(1.5, 0.15));
}

TEST(ParallelMixture, SingularColumnsAreNoCollapse) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
        for (const char* kind : {"full", "tied", "diag"}) {
            const Fitted fitted = fit("gmm", {{"k", "3"}, {"covariance", kind}},
                                      {with_singular_columns(blobs(600, 2, 3), 3), {}, precision});
            EXPECT_TRUE(finds_the_blobs(fitted.all, 3)) << kind;
            EXPECT_THAT(fitted.warnings, ElementsAre()) << kind;
        }
    }
}

TEST(ParallelMixture, ACollapseIsReportedAndStaysFinite) {
    Matrix x = normal_rows(400, 2);
    for (int copy = 0; copy < 30; ++copy) x.append_row(Vector{1000, 1000});
    for (const char* reg : {"1e-10", "0"}) {
        for (const char* kind : {"full", "diag", "spherical"}) {
            const Fitted fitted = fit("gmm", {{"k", "2"}, {"reg", reg}, {"covariance", kind}}, {x});
            EXPECT_EQ(fitted.all.get<Index>("metrics/collapsed"), 1) << kind;
            EXPECT_THAT(fitted.warnings, testing::Contains(HasSubstr("collapsed")));
            EXPECT_TRUE(std::isfinite(fitted.all.get<double>("metrics/bic")));
        }
    }
}

TEST(ParallelMixture, AnEmptyComponentIsRestarted) {
    const Fitted fitted = fit("gmm", {{"tol", "1e-7"}, {"hard", "true"}}, {blobs(400, 2, 2, 10)},
                              Matrix(2, 2, {0, 0, 1e6, 0}));
    EXPECT_TRUE(finds_the_blobs(fitted.all, 2));
    EXPECT_THAT(fitted.warnings, ElementsAre(HasSubstr("restarted")));
}

using ParallelSample = InFolder;

TEST_F(ParallelSample, DrawsFollowTheMixture) {
    const Matrix x = blobs(2000, 2, 2);
    save("d.h5", x);
    for (const std::string kind : {"full", "tied", "diag"}) {
        run("fit gmm d.h5 --k 2 --force -o model.h5 --covariance " + kind);
        const Record drawn = result_of("sample model.h5 --rows 40000");
        EXPECT_THAT(differences(drawn, serial_result_of("sample model.h5 --rows 40000")),
                    ElementsAre());
        EXPECT_LT(largest_difference(reference::mean(drawn.get<Matrix>("X")), reference::mean(x)),
                  0.06);
        EXPECT_NEAR(
            reference::scatter(drawn.get<Matrix>("X"))(1, 1) / 20 / reference::scatter(x)(1, 1), 1,
            0.03);
    }
    run("fit pca d.h5 -o pca.h5");
    EXPECT_THAT(refusal("sample pca.h5"), HasSubstr("no density"));
}

}  // namespace shoal::test
