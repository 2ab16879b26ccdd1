#include "learn/agreement.hpp"

#include <cmath>
#include <numeric>

#include "support/folder.hpp"

namespace shoal::test {
namespace {

/// By its definition, from every pair of rows. A row with a negative entry in either is left out.
double adjusted_rand_of_pairs(const Vector& a, const Vector& b) {
    double pairs = 0;
    double in_a = 0;
    double in_b = 0;
    double in_both = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            if (std::min({a[i], a[j], b[i], b[j]}) < 0) continue;
            ++pairs;
            in_a += a[i] == a[j] ? 1 : 0;
            in_b += b[i] == b[j] ? 1 : 0;
            in_both += a[i] == a[j] && b[i] == b[j] ? 1 : 0;
        }
    }
    const double by_chance = in_a * in_b / pairs;
    return (in_both - by_chance) / ((in_a + in_b) / 2 - by_chance);
}

}  // namespace

TEST(Agreement, TheIndexHasItsKnownValues) {
    const auto index_of = [](std::vector<Index> counts) {
        return Contingency{"y", {"a", "b"}, std::move(counts)}.adjusted_rand();
    };
    EXPECT_EQ(index_of({0, 3, 5, 0}), 1);
    EXPECT_EQ(index_of({1, 0}), 1);
    EXPECT_EQ(index_of({4, 7}), 0);
    EXPECT_DOUBLE_EQ(index_of({1, 1, 1, 1}), -0.5);
    EXPECT_DOUBLE_EQ(index_of({2, 0, 0, 1, 0, 1}), 4.0 / 7);

    // With m rows in each cell it is -1 / (4 m - 2). With 3 m on the diagonal it tends to 1/4.
    constexpr Index many = Index{1} << 40;
    EXPECT_NEAR(index_of({many, many, many, many}), -1 / (4.0 * many - 2), 1e-15);
    EXPECT_NEAR(index_of({3 * many, many, many, 3 * many}), 0.25, 1e-12);
}

class ParallelKnownLabels : public InFolder {
protected:
    static constexpr Index rows = 500;

    ParallelKnownLabels() {
        const Matrix x = blobs(rows, 2, 3, 1.5);
        std::string text = "a,b,kind,w,size\n";
        for (Index i = 0; i < rows; ++i) {
            labels_.push_back(i % 7 == 0 ? -1 : static_cast<double>(blob_of(i, rows, 3)));
            text += std::to_string(x(i, 0)) + ',' + std::to_string(x(i, 1)) + ',' +
                    (i % 7 == 0 ? "" : std::array{"ash", "elm", "oak"}.at(blob_of(i, rows, 3))) +
                    ',' + std::to_string(i % 5) + ',' + std::to_string(i) + ".5\n";
        }
        save_text("d.csv", text);
    }

    /// Each row's position among ash, elm and oak, or -1.
    const Vector& labels() const { return labels_; }

private:
    Vector labels_;
};

TEST_F(ParallelKnownLabels, AnyClusteringIsComparedAndNoneIsChanged) {
    for (const std::string method : {"fit kmeans --k 4", "fit gmm --k 3", "fit hclust --k 3",
                                     "cv kmeans --step minmax --grid k=2,3 --folds 2"}) {
        const std::string job = method + " d.csv --columns a,b";
        const Record result = result_of(job + " --target kind");
        const auto clusters = result.get<Vector>("rows/cluster");
        EXPECT_NEAR(result.get<double>("metrics/adjusted_rand"),
                    adjusted_rand_of_pairs(clusters, labels()), 1e-12);
        Matrix expected(static_cast<Index>(std::ranges::max(clusters)) + 1, 3);
        for (Index i = 0; i < rows; ++i) {
            if (labels()[i] >= 0)
                ++expected(static_cast<Index>(clusters[i]), static_cast<Index>(labels()[i]));
        }
        EXPECT_EQ(largest_difference(result.get<Matrix>("metrics/contingency").values(),
                                     expected.values()),
                  0);
        EXPECT_THAT(result.get<std::vector<std::string>>("metrics/known_labels"),
                    ElementsAre("ash", "elm", "oak"));

        const Record plain = result_of(job);
        for (const char* group : {"model", "rows"})
            EXPECT_THAT(differences(result.group(group), plain.group(group)), ElementsAre()) << job;
    }
}

TEST_F(ParallelKnownLabels, OnlyClusteredRowsWithWeightCount) {
    const std::string job =
        "fit kmeans d.csv --k 3 --drop size --target kind --weights w --where w!=2";
    const Record result = result_of(job);
    auto clusters = result.get<Vector>("rows/cluster");
    for (Index i = 0; i < rows; i += 5) clusters[i] = -1;
    EXPECT_NEAR(result.get<double>("metrics/adjusted_rand"),
                adjusted_rand_of_pairs(clusters, labels()), 1e-12);
    EXPECT_THAT(differences(result, serial_result_of(job)), ElementsAre());
    EXPECT_THAT(differences(result.group("metrics"),
                            result_of(job + " --no-rows --threads 3").group("metrics")),
                ElementsAre());
}

TEST_F(ParallelKnownLabels, PredictComparesNewRows) {
    run("fit kmeans d.csv --k 3 --columns a,b -o model.h5");
    const Record result = result_of("predict model.h5 d.csv --target kind");
    EXPECT_NEAR(result.get<double>("metrics/adjusted_rand"),
                adjusted_rand_of_pairs(result.get<Vector>("rows/cluster"), labels()), 1e-12);
    EXPECT_THAT(run("predict model.h5 d.csv --target kind -o rows.csv"),
                HasSubstr("on 428 labelled rows: adjusted Rand index"));
}

TEST_F(ParallelKnownLabels, AColumnWithoutLabelsGetsAWarning) {
    const std::string job = "fit kmeans d.csv --k 2 --columns a,b --target size";
    EXPECT_THAT(run(job + " -o r.h5"), HasSubstr("which has fractions"));
    EXPECT_FALSE(load("r.h5").contains("metrics/adjusted_rand"));
    EXPECT_EQ(result_of(job + " --task classification").at("metrics/contingency").shape(),
              (Shape{2, rows}));
    EXPECT_THAT(run(job + " --task regression --force -o r.h5"), Not(HasSubstr("not compared")));

    Vector numbers(10'001);
    std::iota(numbers.begin(), numbers.end(), 0);
    save("many.h5", with(with({}, "X", normal_rows(std::ssize(numbers), 1)), "y", numbers));
    EXPECT_THAT(run("fit kmeans many.h5 --k 1 --target y --force -o r.h5"),
                HasSubstr("more than 10,000 distinct values"));
    EXPECT_TRUE(result_of("fit kmeans many.h5 --k 1 --target y --where y>0")
                    .contains("metrics/adjusted_rand"));
}

TEST_F(ParallelKnownLabels, TheReportShowsLabelsAndTheDistributionOfManySizes) {
    run("fit kmeans d.csv --k 60 --columns a,b --target kind -o r.h5 --report r.html");
    EXPECT_THAT(
        text_of("r.html"),
        AllOf(HasSubstr("The same rows by kind"), HasSubstr("Clusters by known labels"),
              HasSubstr("Of 60 clusters, the smallest is"), HasSubstr("Distances to the centres")));
    run("predict r.h5 d.csv --target kind -o p.h5 --report p.html");
    EXPECT_THAT(text_of("p.html"), HasSubstr("Clusters by known labels"));
    const Record by_target = load("r.h5").group("sample/label");
    const auto codes = by_target.get<Vector>("codes");
    for (Index i = 0; i < rows; ++i) EXPECT_EQ(std::isnan(codes[i]) ? -1 : codes[i], labels()[i]);
    const Record carried = result_of("fit kmeans d.csv --k 2 --columns a,b --carry size,kind");
    EXPECT_THAT(differences(carried.group("sample/label"), by_target), ElementsAre());
}

}  // namespace shoal::test
