#include <cmath>

#include "statistics/description.hpp"
#include "support/folder.hpp"
#include "support/reference.hpp"

namespace shoal::test {

using ParallelDescription = InFolder;

TEST_F(ParallelDescription, QuartilesAreThoseOfTheSortedValues) {
    for (const Index n : {1, 2, 6, 3001}) {
        Data data{normal_rows(n, 5, n)};
        for (Index i = 0; i < n; ++i) {
            const auto row = data.x.row(i);
            data.x.set_row(
                i, Vector{row[0], std::round(row[1]), std::copysign(std::exp(150 * row[2]), row[0]),
                          1 + std::round(3 * row[3]) * 0x1p-52, i % 3 == 1 ? NAN : row[4]});
        }
        Team team(world(), 2);
        const Record metrics = describe_table(*table_of(team, data));
        for (Index j = 0; j < 5; ++j) {
            Vector sorted;
            for (Index i = 0; i < n; ++i) {
                if (!std::isnan(data.x(i, j))) sorted.push_back(data.x(i, j));
            }
            std::sort(sorted.begin(), sorted.end());
            for (const auto& [name, share] : {std::pair{"min", 0.0},
                                              {"q1", 0.25},
                                              {"median", 0.5},
                                              {"q3", 0.75},
                                              {"max", 1.0}}) {
                const double at = share * static_cast<double>(sorted.size() - 1);
                EXPECT_DOUBLE_EQ(
                    metrics.get<Vector>(name)[j],
                    std::lerp(sorted[static_cast<Index>(at)],
                              sorted[static_cast<Index>(std::ceil(at))], at - std::floor(at)))
                    << name << " of column " << j << " of " << n << " rows";
            }
        }
    }
}

TEST_F(ParallelDescription, CorrelationsUseTheRowsThatHaveBoth) {
    Data data{blobs(900, 4, 3)};
    for (Index i = 0; i < 900; ++i) {
        data.x.set_row(i, Vector{data.x(i, 0) + 1e8, i % 4 == 0 ? NAN : data.x(i, 1),
                                 i > 700 ? NAN : data.x(i, 2), 3});
    }
    Team team(world(), 1);
    const auto correlation = describe_table(*table_of(team, data)).get<Matrix>("correlation");
    for (const auto& [a, b] : {std::pair{0, 1}, {1, 2}, {2, 0}}) {
        Matrix both;
        for (Index i = 0; i < 900; ++i) {
            if (!std::isnan(data.x(i, a) + data.x(i, b)))
                both.append_row(Vector{data.x(i, a), data.x(i, b)});
        }
        const Matrix s = reference::scatter(both);
        EXPECT_NEAR(correlation(a, b), s(0, 1) / std::sqrt(s(0, 0) * s(1, 1)), 1e-12);
    }
    EXPECT_EQ(correlation(1, 1), 1);
    EXPECT_TRUE(std::isnan(correlation(0, 3)));
}

TEST_F(ParallelDescription, CountsLevelsGapsAndOutliers) {
    save_text("d.csv",
              "x,pet,floor\n1,cat,1\n2,dog,1\n3,cat,2\n4,cat,\n100,dog,2\nNA,cat,\nNA,,1\n");
    const std::string line = "describe d.csv --crosstab pet,floor";
    const Record all = result_of(line);
    const Record metrics = all.group("metrics");
    using Counts = std::vector<Index>;
    EXPECT_THAT(metrics.get<Counts>("missing"), ElementsAre(2, 1, 2));
    EXPECT_THAT(metrics.get<Counts>("outliers"), ElementsAre(1, 0, 0));
    EXPECT_THAT(metrics.get<Counts>("level_counts"), ElementsAre(4, 2));
    EXPECT_EQ(metrics.get<Matrix>("missing_patterns"), Matrix(3, 3, {0, 0, 1, 1, 0, 1, 1, 1, 0}));
    EXPECT_EQ(metrics.get<Index>("complete_rows"), 4);
    EXPECT_EQ(metrics.get<Matrix>("crosstab"), Matrix(2, 2, {1, 1, 1, 1}));
    EXPECT_LT(largest_difference(metrics.get<Vector>("mean"), Vector{22, NAN, 1.4}), 1e-14);
    EXPECT_NEAR(metrics.get<Vector>("sd")[0], std::sqrt(7610 / 4.0), 1e-12);
    EXPECT_THAT(run("show result.h5"),
                AllOf(HasSubstr("cat (4), dog (2)"), HasSubstr("pet \\ floor")));
    EXPECT_THAT(differences(all, serial_result_of(line)), ElementsAre());
    EXPECT_THAT(refusal("describe d.csv --crosstab pet"), HasSubstr("two columns"));
}

}  // namespace shoal::test
