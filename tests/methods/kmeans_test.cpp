#include <numeric>
#include <set>

#include "methods/kmeans/assigner.hpp"
#include "methods/kmeans/greedy.hpp"
#include "support/folder.hpp"
#include "support/reference.hpp"

namespace shoal::test {
namespace {

Matrix textbook_lloyd(const Matrix& x, Matrix centers, int iterations) {
    for (int iteration = 0; iteration < iterations; ++iteration) {
        const std::vector<std::int32_t> labels = reference::nearest(x, centers);
        std::vector<Matrix> members(centers.rows());
        for (Index i = 0; i < x.rows(); ++i) members[labels[i]].append_row(x.row(i));
        for (Index j = 0; j < centers.rows(); ++j) centers.set_row(j, reference::mean(members[j]));
    }
    return centers;
}

Vector sorted_centers(const Fitted& fitted) {
    Vector values = fitted.all.at("model/centers").to_vector<double>();
    std::sort(values.begin(), values.end());
    return values;
}

}  // namespace

TEST(ParallelKMeans, IterationsAreLloyds) {
    const Matrix x = blobs(1500, 4, 6, 1);
    const Matrix start = every_nth_row(x, 170);
    const Record all = fit("kmeans", {{"max-iter", "7"}, {"tol", "0"}}, {x}, start).all;
    const Matrix expected = textbook_lloyd(x, start, 7);
    const std::vector<std::int32_t> labels = reference::nearest(x, expected);
    double sse = 0;
    for (Index i = 0; i < x.rows(); ++i)
        sse += reference::squared_distance(x.row(i), expected.row(labels[i]));
    EXPECT_LT(largest_difference(all.get<Matrix>("model/centers").values(), expected.values()),
              1e-12);
    EXPECT_EQ(all.get<std::vector<std::int32_t>>("rows/cluster"), labels);
    EXPECT_NEAR(all.get<double>("metrics/sse"), sse, 1e-8);
    EXPECT_EQ(all.get<Index>("metrics/iterations"), 7);
}

TEST(ParallelKMeans, EveryKindOfPruningGivesTheSameBits) {
    using Memory = kmeans::Assigner::Memory;
    Team team(world(), 1);
    std::set<Memory> used;
    for (const auto& [n, p, k] : {std::array<Index, 3>{900, 100, 20},
                                  {900, 40, 300},
                                  {2100 * Index{world().size()}, 2, 128}}) {
        const Data data{blobs(n, p, 5, 0.3), {}, Precision::float32};
        const auto table = table_of(team, data);
        const Settings settings{
            {"k", std::to_string(k)}, {"init", "random"}, {"tol", "0"}, {"max-iter", "12"}};
        std::set<Bytes> results;
        for (const Index row_bytes : {0, 4, 12, 80, 1000}) {
            const Index spare = row_bytes * table->partition().most_rows();
            used.insert(kmeans::Assigner::choose(*table, k, spare).memory);
            results.insert(pack(fit("kmeans", settings, data, {}, {.spare_memory = spare}).all));
        }
        EXPECT_EQ(results.size(), 1U) << p << " columns";
        EXPECT_LE(kmeans::Assigner::most_bytes(*table, k),
                  4 * (p + 3) * table->partition().most_rows());
    }
    EXPECT_EQ(used.size(), 6U);
}

TEST(ParallelKMeans, TheDefaultStartFindsSmallFarClusters) {
    Matrix x = normal_rows(6000, 8);
    for (Index i = 0; i < x.rows(); ++i) x(i, i < 5940 ? i % 2 : 2 + i % 6) += 300;
    auto sizes = fit("kmeans", {{"k", "8"}}, {x}).all.get<std::vector<Index>>("metrics/sizes");
    std::sort(sizes.begin(), sizes.end());
    EXPECT_THAT(sizes, ElementsAre(10, 10, 10, 10, 10, 10, 2970, 2970));
}

// Rounds of many centres must draw them as often as one centre at a time does.
TEST(GreedyStart, IsAsGoodAsChoosingOneCentreAtATime) {
    const Matrix x = blobs(600, 2, 160, 16);
    const Vector weights(600, 1.0);
    const auto lower = [&](Vector nearest, Index center) {
        for (Index i = 0; i < x.rows(); ++i)
            nearest[i] =
                std::min(nearest[i], std::pow(plain_distance({}, x.row(i), x.row(center)), 2));
        return nearest;
    };
    const auto sum = [](const Vector& values) { return std::reduce(values.begin(), values.end()); };
    Log log;
    Context context{.log = log};
    double in_rounds = 0;
    double one_by_one = 0;
    for (Index seed = 0; seed < 25; ++seed) {
        Vector nearest(600, HUGE_VAL);
        const std::vector<Index> centers =
            kmeans::greedy_centers(context, {alone(), 1}, x, weights, 140, Random(seed));
        EXPECT_EQ(std::set(centers.begin(), centers.end()).size(), 140);
        for (const Index center : centers) nearest = lower(nearest, center);
        in_rounds += sum(nearest);

        const Random random = Random(seed).stream("plain");
        nearest = lower(Vector(600, HUGE_VAL), random.below(600, 0));
        for (Index j = 1; j < 140; ++j) {
            Vector cumulative(600);
            std::partial_sum(nearest.begin(), nearest.end(), cumulative.begin());
            std::vector<Vector> trials;
            for (Index trial = 0; trial < 6; ++trial)
                trials.push_back(lower(nearest, random.stream(j).weighted(cumulative, trial)));
            nearest = std::ranges::min(trials, {}, sum);
        }
        one_by_one += sum(nearest);
    }
    EXPECT_NEAR(in_rounds / one_by_one, 1, 0.02);
}

TEST(ParallelKMeans, ManyCentresStartAlikeOnAnyRanks) {
    const Data data{blobs(4000, 40, 50)};
    const Settings settings{{"k", "450"}, {"max-iter", "1"}};
    const Record serial = world().from_root(
        [&] { return fit("kmeans", settings, data, {}, {.ranks = alone()}).all; });
    EXPECT_THAT(differences(fit("kmeans", settings, data, {}, {.threads = 2}).all, serial),
                ElementsAre());
}

TEST(ParallelKMeans, EveryStartReachesAnObviousOptimum) {
    const Matrix x(6, 1, {0, 1, 50, 51, 50, 1});
    for (const char* init : {"parallel", "random", "partition"}) {
        const Fitted fitted = fit("kmeans", {{"k", "2"}, {"init", init}, {"restarts", "4"}}, {x});
        EXPECT_LT(largest_difference(sorted_centers(fitted), Vector{2 / 3.0, 151 / 3.0}), 1e-13)
            << init;
    }
}

TEST(ParallelKMeans, AnEmptyClusterMovesToTheFarthestRow) {
    const Fitted fitted =
        fit("kmeans", {{"tol", "0"}}, {Matrix(4, 1, {0, 1, 10, 12})}, Matrix(3, 1, {0, 10, 1000}));
    EXPECT_EQ(fitted.all.get<Matrix>("model/centers"), Matrix(3, 1, {0.5, 10, 12}));
}

TEST(ParallelKMeans, AHugeRowThatPassesThroughLeavesNoTrace) {
    Matrix x = normal_rows(200, 1);
    const double mean = reference::mean(x)[0];
    x.append_row(Vector{4e17});
    x.append_row(Vector{6e17});
    const Fitted fitted = fit("kmeans", {{"tol", "0"}}, {x}, Matrix(2, 1, {0, 1e18}));
    EXPECT_LT(largest_difference(sorted_centers(fitted), Vector{mean, 5e17}), 1e-15);
}

TEST(ParallelKMeans, TooFewDistinctRowsIsAnErrorFromEveryStart) {
    Matrix x;
    for (int i = 0; i < 90; ++i) x.append_row(Vector{0.1 * (i % 3), 1});
    for (const char* init : {"parallel", "random", "partition"}) {
        EXPECT_THAT(refusal_of([&] {
                        fit("kmeans", {{"k", "4"}, {"init", init}}, {x});
                    }),
                    HasSubstr("only 3 distinct rows"))
            << init;
        EXPECT_LT(fit("kmeans", {{"k", "3"}, {"init", init}}, {x}).all.get<double>("metrics/sse"),
                  1e-25);
    }
}

using ParallelKMeansStart = InFolder;

TEST_F(ParallelKMeansStart, ALargeOneStopsAndResumesWithinItsReduction) {
    const Data data{normal_rows(4000, 48)};
    const Settings settings{{"k", "400"}, {"max-iter", "0"}};
    const Fitted resumed = fit("kmeans", settings, data, {}, {.checkpoint = "checkpoint"});
    EXPECT_GT(resumed.stops, 20);  // the five rounds of drawing, and those of the reduction
    EXPECT_THAT(differences(resumed.all, fit("kmeans", settings, data).all), ElementsAre());
}

TEST(ParallelKMeans, AnIterationIsOneReduction) {
    const Matrix x = blobs(3000, 4, 2, 0.2);
    const auto sent_in = [&](const char* iterations) {
        const Index bytes = world().bytes_sent();
        const Index messages = world().messages_sent();
        fit("kmeans", {{"max-iter", iterations}, {"tol", "0"}}, {x}, every_nth_row(x, 300));
        return std::pair(world().bytes_sent() - bytes, world().messages_sent() - messages);
    };
    const auto [bytes_of_four, messages_of_four] = sent_in("4");
    const auto [bytes_of_five, messages_of_five] = sent_in("5");
    const Index tallies_bytes = 10 * (4 + 6) * 8;
    const Index most_subtrees = 8;
    EXPECT_LE(bytes_of_five - bytes_of_four, most_subtrees * tallies_bytes);

    Team team(world(), 1);
    const Data data{x};
    const auto table = table_of(team, data);
    const Index before = world().messages_sent();
    reduce(*table, 1, [](const Block&, Partial) {});
    const Index one_reduction = world().messages_sent() - before;
    EXPECT_EQ(messages_of_five - messages_of_four, one_reduction);
    EXPECT_EQ(world().combined(one_reduction, Communicator::Operation::max) > 0,
              world().size() > 1);
}

}  // namespace shoal::test
