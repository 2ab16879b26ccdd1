#include <cmath>

#include "algebra/dense.hpp"
#include "run/checkpoint_file.hpp"
#include "support/folder.hpp"
#include "support/reference.hpp"

namespace shoal::test {

TEST(ParallelPca, SolvesACaseThatCanBeDoneByHand) {
    // About (10, 20): twice 5 along (0.6, 0.8), and twice 2.5 at right angles to that.
    const Matrix x(4, 2, {13, 24, 7, 16, 12, 18.5, 8, 21.5});
    const Record all = fit("pca", {}, {x}).all;
    const auto error_of = [&](const char* path, const Vector& expected) {
        return largest_difference(all.at(path).to_vector<double>(), expected);
    };
    EXPECT_LT(error_of("model/components", {0.6, 0.8, 0.8, -0.6}), 1e-14);
    EXPECT_LT(error_of("model/variances", {50 / 3.0, 12.5 / 3}), 1e-13);
    EXPECT_LT(error_of("metrics/variance_ratio", {0.8, 0.2}), 1e-14);
    EXPECT_LT(error_of("rows/scores", {5, 0, -5, 0, 0, 2.5, 0, -2.5}), 1e-13);
    EXPECT_EQ(fit("pca", {{"variance", "0.8"}}, {x}).all.get<Index>("metrics/components"), 1);
    EXPECT_EQ(fit("pca", {{"variance", "0.81"}}, {x}).all.get<Index>("metrics/components"), 2);
    EXPECT_EQ(fit("pca", {{"kaiser", "true"}}, {x}).all.get<Index>("metrics/components"), 1);
}

TEST(ParallelPca, TheInverseGivesTheRowsBack) {
    Matrix x = blobs(500, 6, 3);
    for (Index i = 0; i < x.rows(); ++i) x(i, 1) = x(i, 1) * 1e3 + 1e6;
    const Fitted fitted = fit("pca", {{"standardize", "true"}, {"whiten", "true"}}, {x});
    const auto scores = fitted.all.get<Matrix>("rows/scores");
    EXPECT_NEAR(reference::scatter(scores)(4, 4), 499, 1e-8);
    const Record back = apply_to(fitted.model->inverse(Precision::float64, 6), {scores});
    EXPECT_LT(largest_difference(back.get<Matrix>("features").values(), x.values()), 1e-8);
}

TEST(ParallelPca, WhiteningKeepsSmallVariancesAndSilencesRounding) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
        Matrix x = normal_rows(3000, 4);
        for (Index i = 0; i < x.rows(); ++i) {
            x.set_row(i, Vector{x(i, 0) + 100, x(i, 1), x(i, 0) + x(i, 1), x(i, 3) * 1e-2});
        }
        const Fitted fitted = fit("pca", {{"whiten", "true"}}, {x, {}, precision});
        const Matrix spread = reference::scatter(fitted.all.get<Matrix>("rows/scores"));
        EXPECT_NEAR(spread(2, 2), 2999, 1);
        EXPECT_EQ(spread(3, 3), 0);
        EXPECT_THAT(fitted.warnings, ElementsAre(HasSubstr("1 component")));
    }
}

TEST(ParallelPca, AWideTableAgreesWithItsGramMatrix) {
    const Index n = 40;
    Data data{blobs(n, 5000, 3, 0.3)};
    const Settings settings{{"components", "4"}};
    const Record all = fit("pca", settings, data).all;

    // The centred rows' inner products have the same eigenvalues, and the scores as eigenvectors.
    Matrix centred = data.x;
    const Vector mean = reference::mean(data.x);
    for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < 5000; ++j) centred(i, j) -= mean[j];
    }
    Matrix scores = transposed(all.get<Matrix>("rows/scores"));
    const Matrix images = product(scores, inner_products(centred, centred));
    const auto variances = all.get<Vector>("model/variances");
    for (Index c = 0; c < 4; ++c) {
        for (double& value : scores.row(c)) value *= variances[c] * (n - 1);
        EXPECT_LT(largest_difference(images.row(c), scores.row(c)), 1e-6 * variances[0] * n);
    }
    EXPECT_GT(variances[1], 1.5 * variances[2]);

    const auto serial = [&] {
        return fit("pca", settings, data, {}, {.ranks = alone(), .threads = 2}).all;
    };
    EXPECT_THAT(differences(world().from_root(serial), all), ElementsAre());
}

TEST(ParallelPca, AWideTablesComponentsAreOrthonormalAlsoBeyondItsRank) {
    for (const Index rank : {3, 12}) {
        const Data data{product(normal_rows(30, rank), normal_rows(rank, 1700, 1))};
        const auto components =
            fit("pca", {{"components", "6"}}, data).all.get<Matrix>("model/components");
        Matrix products = inner_products(components, components);
        for (Index c = 0; c < 6; ++c) products(c, c) -= 1;
        EXPECT_LT(largest_difference(products.values(), Vector(36)), 1e-13) << rank;
    }
}

namespace {

/// Rows whose columns' covariance has exactly these leading eigenvalues, around a large mean.
Matrix with_variances(Index n, Index p, const Vector& variances) {
    const Index rank = std::ssize(variances);
    Matrix scores = normal_rows(rank + 1, n, 1);
    std::ranges::fill(scores.row(0), 1.0);
    scores = orthonormal_rows(scores);  // so the later rows have the mean 0
    for (Index c = 0; c <= rank; ++c) {
        for (double& value : scores.row(c))
            value *= c == 0 ? 0 : std::sqrt(variances[c - 1] * static_cast<double>(n - 1));
    }
    Matrix x = product(transposed(scores), orthonormal_rows(normal_rows(rank + 1, p, 2)));
    for (double& value : x.values()) value += 0.25;
    return x;
}

Vector falling(Index count, double power) {
    Vector variances;
    for (Index c = 1; c <= count; ++c) variances.push_back(1e4 * std::pow(c, -power));
    return variances;
}

}  // namespace

TEST(ParallelPca, EveryWayFindsTheVariancesToAMillionth) {
    struct Case {
        Index n, p, components;
        double power;
    };
    // The rows' inner products. Then Lanczos on the rows and on the columns, each as it is, ending
    // in double, and so flat that it falls back.
    for (const auto [n, p, components, power] : {Case{70, 2100, 40, 1},
                                                 {410, 4200, 6, 0.5},
                                                 {410, 4200, 6, 5},
                                                 {410, 4200, 3, 0.01},
                                                 {4000, 560, 3, 0.5},
                                                 {4000, 560, 3, 6},
                                                 {4000, 560, 3, 0.01}}) {
        const Vector variances = falling(std::min<Index>(n - 10, 200), power);
        for (const Precision precision : {Precision::float32, Precision::float64}) {
            const Record all = fit("pca", {{"components", std::to_string(components)}},
                                   {with_variances(n, p, variances), {}, precision})
                                   .all;
            const auto found = all.get<Vector>("model/variances");
            for (Index c = 0; c < components; ++c)
                EXPECT_NEAR(found[c] / variances[c], 1, 1e-6) << p << ", " << power;
            const auto vectors = all.get<Matrix>("model/components");
            const Matrix gram = inner_products(vectors, vectors);
            EXPECT_NEAR(gram(1, 1), 1, 1e-9);
            EXPECT_NEAR(gram(0, components - 1), 0, 1e-9);
        }
    }
}

TEST(ParallelPca, AShareOfTheVarianceNeedsNoMatrixOfAllColumns) {
    const Matrix x = with_variances(12, 60'000, {8, 4, 2, 1, 1});
    EXPECT_EQ(fit("pca", {{"variance", "0.8"}}, {x}).all.get<Index>("metrics/components"), 3);
}

TEST(ParallelPca, ContradictoryOrImpossibleCountsAreRefused) {
    const Data data{normal_rows(10, 3)};
    EXPECT_THAT(refusal_of([&] { fit("pca", {{"components", "4"}}, data); }), HasSubstr("only 3"));
    EXPECT_THAT(refusal_of([&] {
                    fit("pca", {{"components", "2"}, {"variance", "0.5"}}, data);
                }),
                HasSubstr("only one of"));
}

using ParallelPcaFiles = InFolder;

TEST_F(ParallelPcaFiles, TheLanczosMethodHasOneAnswerThroughStopsAndRanks) {
    for (const auto& [n, p, power] :
         {std::tuple(410, 4200, 0.05), {410, 4200, 5.0}, {4000, 560, 0.06}, {4000, 560, 6.0}}) {
        Data data{with_variances(n, p, falling(120, power)), {}, Precision::float32};
        for (Index i = 0; i < n; ++i) data.weights.push_back(static_cast<double>(1 + i % 3));
        const Settings settings{{"components", "6"}};
        const Fitted stopped =
            fit("pca", settings, data, {}, {.checkpoint = "checkpoint" + std::to_string(power)});
        EXPECT_GT(stopped.stops, 2);
        const auto serial = [&] {
            return fit("pca", settings, data, {}, {.ranks = alone(), .threads = 2}).all;
        };
        EXPECT_THAT(differences(world().from_root(serial), stopped.all), ElementsAre());
    }
}

TEST_F(ParallelPcaFiles, AFirstReleasesSubspaceIterationGoesOnFromItsEstimates) {
    const Vector variances = falling(120, 0.5);
    save("d.h5", with_variances(4000, 560, variances));
    const std::string job = "fit pca d.h5 --components 6";
    const Record whole = result_of(job);
    const auto stop = [&] {
        return failure_of([&] { run(job + " --time-limit 0s --force -o r.h5"); });
    };
    const auto stops_until_done = [&] {
        Index stops = 0;
        while (stops < 100 && stop()) ++stops;
        return stops;
    };
    const Index stops_from_the_start = stops_until_done();
    ASSERT_TRUE(stop());
    world().on_root([&] {
        const Record stored = read_checkpoint_file("r.h5.checkpoint").value();
        Record former;
        for (const auto& [path, array] : stored.entries()) {
            if (!path.starts_with("loops/0/state/")) former.put(path, array);
        }
        former.set("loops/0/state/passes", Index{7});
        former.set("loops/0/state/solver/basis", whole.get<Matrix>("model/components"));
        write_checkpoint_file("r.h5.checkpoint", former);
    });
    EXPECT_LT(2 * stops_until_done(), stops_from_the_start);  // each run makes one pass
    const Record resumed = load("r.h5");
    EXPECT_EQ(resumed.get<Index>("run/resumed"), 1);
    for (Index c = 0; c < 6; ++c)
        EXPECT_NEAR(resumed.get<Vector>("model/variances")[c] / variances[c], 1, 1e-9);
}

TEST_F(ParallelPcaFiles, AWideTableMayLeaveRowsOutAndHaveColumnsOfAnySize) {
    Matrix x = normal_rows(90, 1000);
    Matrix kept;
    for (Index i = 0; i < x.rows(); ++i) {
        x(i, 1) = 7;
        x(i, 2) = 1e9 + 1e-3 * x(i, 2);
        x(i, 999) *= 1e30;
        if (x(i, 0) > 0) kept.append_row(x.row(i));
    }
    save("all.h5", x);
    save("kept.h5", kept);
    const Record found = result_of("fit pca all.h5 --standardize --components 3 --where x0>0");
    const Record expected = result_of("fit pca kept.h5 --standardize --components 3");
    EXPECT_THAT(differences(found.group("model"), expected.group("model")), ElementsAre());
    EXPECT_NEAR(found.get<double>("metrics/total_variance"), 999, 1e-9);
    EXPECT_NEAR(found.get<Matrix>("model/components")(0, 1), 0, 1e-15);
}

TEST_F(ParallelPcaFiles, ColumnWeightsAreAListOrHaveTheShapeOfARow) {
    const Matrix x = normal_rows(20, 24);
    const auto job_with = [&](const Shape& shape) {
        Record file;
        file.put("X", Array(x.values(), {20, 2, 3, 4}));
        file.put("w", Array(std::span<const double>(Vector(24, 2.0)), shape));
        save("d.h5", file);
        return "fit pca d.h5 --dataset /X --column-weights d.h5:/w";
    };
    for (const Shape& shape : {Shape{24}, {2, 3, 4}, {1, 2, 3, 4}})
        EXPECT_EQ(result_of(job_with(shape)).get<Vector>("model/scale")[0], 1 / std::sqrt(2.0));
    for (const Shape& shape : {Shape{4, 3, 2}, {2, 4, 3}, {6, 4}})
        EXPECT_THAT(refusal(job_with(shape)), HasSubstr("a row of the table has"));
}

}  // namespace shoal::test
