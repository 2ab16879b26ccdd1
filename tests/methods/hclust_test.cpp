#include <cmath>
#include <set>

#include "methods/hclust/dendrogram.hpp"
#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

using Members = std::vector<Index>;

double between(const Matrix& x, const Members& a, const Members& b, const std::string& linkage,
               const Metric& metric) {
    Vector distances;
    Matrix means(2, x.columns());
    const auto pairs = static_cast<double>(a.size() * b.size());
    double average = 0;
    for (const Index i : a) {
        for (const Index other : b) {
            average +=
                distances.emplace_back(plain_distance(metric, x.row(i), x.row(other))) / pairs;
            for (Index j = 0; j < x.columns(); ++j) means(0, j) += (x(i, j) - x(other, j)) / pairs;
        }
    }
    if (linkage == "single") return std::ranges::min(distances);
    if (linkage == "complete") return std::ranges::max(distances);
    if (linkage == "average") return average;
    return plain_distance({}, means.row(0), means.row(1)) *
           (linkage == "ward" ? std::sqrt(2 * pairs / static_cast<double>(a.size() + b.size()))
                              : 1);
}

Matrix linkage_by_definition(const Matrix& x, const std::string& linkage, const Metric& metric) {
    std::map<Index, Members> clusters;
    for (Index i = 0; i < x.rows(); ++i) clusters[i] = {i};
    Matrix rows;
    while (clusters.size() > 1) {
        std::tuple<double, Index, Index> closest{HUGE_VAL, 0, 0};
        for (auto a = clusters.begin(); a != clusters.end(); ++a) {
            for (auto b = std::next(a); b != clusters.end(); ++b)
                closest = std::min(closest, {between(x, a->second, b->second, linkage, metric),
                                             a->first, b->first});
        }
        const auto [height, a, b] = closest;
        Members& joint = clusters[x.rows() + rows.rows()];
        for (const Index part : {a, b})
            std::ranges::copy(clusters.extract(part).mapped(), std::back_inserter(joint));
        rows.append_row(Vector{static_cast<double>(a), static_cast<double>(b), height,
                               static_cast<double>(joint.size())});
    }
    return rows;
}

bool matches_blobs(const Vector& clusters, Index k) {
    std::set<std::pair<double, Index>> pairs;
    for (Index i = 0; i < std::ssize(clusters); ++i)
        pairs.emplace(clusters[i], blob_of(i, std::ssize(clusters), k));
    return std::ssize(pairs) == k && std::ssize(std::set(clusters.begin(), clusters.end())) == k;
}

}  // namespace

class ParallelHierarchy : public InFolder {};

TEST_F(ParallelHierarchy, EveryLinkageFollowsItsDefinition) {
    const Matrix x = normal_rows(45, 3);
    const std::vector<std::pair<std::string, std::string>> cases{
        {"single", "cosine"},     {"complete", "minkowski:3"}, {"average", "euclidean"},
        {"average", "manhattan"}, {"centroid", "euclidean"},   {"ward", "euclidean"}};
    for (const auto& [linkage, metric] : cases) {
        const Record all = fit("hclust", {{"linkage", linkage}, {"metric", metric}}, {x}).all;
        EXPECT_LT(
            largest_difference(all.get<Matrix>("model/linkage").values(),
                               linkage_by_definition(x, linkage, Metric::named(metric)).values()),
            1e-12)
            << linkage;
        EXPECT_EQ(all.get<Index>("metrics/inversions") > 0, linkage == "centroid");
    }
}

TEST_F(ParallelHierarchy, TiesDependOnNeitherRanksNorStops) {
    Matrix lattice = normal_rows(90, 2);
    for (double& value : lattice.values()) value = std::round(2 * value);
    for (const char* linkage : {"single", "complete", "average", "centroid", "ward", "divisive"}) {
        const Settings settings{{"linkage", linkage}, {"k", "3"}};
        const Record serial = world().from_root(
            [&] { return fit("hclust", settings, {lattice}, {}, {.ranks = alone()}).all; });
        EXPECT_THAT(differences(fit("hclust", settings, {lattice}, {}, {.checkpoint = linkage}).all,
                                serial),
                    ElementsAre())
            << linkage;
    }
}

TEST_F(ParallelHierarchy, LargeTablesAreSplitOrPreclustered) {
    save("d.h5", blobs(20'000, 4, 4, 20));
    EXPECT_THAT(refusal("fit hclust d.h5 --linkage average --memory 100M"),
                HasSubstr("--precluster"));
    EXPECT_TRUE(matches_blobs(result_of("fit hclust d.h5 --linkage average --precluster 30 --k 4")
                                  .get<Vector>("rows/cluster"),
                              4));
    const Record split = result_of("fit hclust d.h5 --linkage divisive --height 30000");
    EXPECT_TRUE(matches_blobs(split.get<Vector>("rows/cluster"), 4));
    EXPECT_TRUE(hclust::is_linkage(split.get<Matrix>("model/linkage")));
    EXPECT_THAT(refusal("fit hclust d.h5 --metric cosine"), HasSubstr("euclidean"));
}

TEST(Dendrogram, ACutByHeightRespectsAnInversion) {
    const Matrix linkage(3, 4, {0, 1, 2, 2, 2, 4, 1.8, 3, 3, 5, 5, 4});
    EXPECT_EQ(hclust::count_inversions(linkage), 1);
    EXPECT_THAT(hclust::cut_by_height(linkage, 1.9), ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(hclust::cut_by_height(linkage, 2), ElementsAre(0, 0, 0, 1));
    EXPECT_THAT(hclust::cut_by_count(linkage, 3), ElementsAre(0, 0, 1, 2));
    EXPECT_THAT(hclust::dendrogram(linkage, {0, 0, 0, 1}, "").caption, HasSubstr("inversion"));
}

TEST_F(ParallelHierarchy, LabelsStartAndMayBindKMeans) {
    save_text("d.csv", "x,label\n0,b\n1,\n2,a\n10,a\n11,a\n12,\n50,\n51,-1\n");
    EXPECT_THAT(result_of("fit kmeans d.csv --seeds label --k 3").get<Vector>("rows/cluster"),
                ElementsAre(1, 1, 1, 0, 0, 0, 2, 2));
    const Record bound = result_of("fit kmeans d.csv --seeds label --k 3 --constrained");
    EXPECT_THAT(bound.get<Vector>("rows/cluster"), ElementsAre(1, 1, 0, 0, 0, 0, 2, 2));
    EXPECT_EQ(bound.get<Matrix>("model/centers"), Matrix(3, 1, {8.75, 0.5, 50.5}));
    EXPECT_THAT(refusal("fit kmeans d.csv --seeds label --k 1"), HasSubstr("2 labels"));
}

}  // namespace shoal::test
