#include <set>

#include "shoal/table/resident_table.hpp"
#include "statistics/moments.hpp"
#include "support/data.hpp"
#include "support/reference.hpp"
#include "table/rows/coarse_table.hpp"
#include "table/rows/dealing.hpp"
#include "table/rows/sampling.hpp"
#include "table/views.hpp"

namespace shoal::test {

TEST(Partition, DealsEveryRowOnceAndEvenly) {
    for (const Index rows : {Index{1}, Index{100}, Index{2'000'003}, Index{50'000'000'000}}) {
        for (const int ranks : {1, 3, 64, 1000}) {
            Index next = 0;
            for (int rank = 0; rank < ranks; ++rank) {
                const Partition partition(rows, 300, ranks, rank);
                const Range mine = partition.my_rows();
                EXPECT_EQ(std::exchange(next, mine.end), mine.begin);
                EXPECT_LE(mine.size(), partition.most_rows());
                EXPECT_LE(partition.most_rows(), rows / ranks * 105 / 100 + 1024);
                EXPECT_EQ(partition.block_rows(), Partition(rows, 300, 1, 0).block_rows());
            }
            EXPECT_EQ(next, rows);
        }
    }
}

TEST(Partition, RanksOwnWholeSubtreesWhereThatCostsNoBalance) {
    const Partition partition(2'000'000, 64, 128, 0);  // 15.3 leaves for each rank
    EXPECT_EQ(partition.most_leaves(), 16);
    for (int rank = 0; rank < 128 && partition.leaves_of(rank).begin < partition.leaves(); ++rank)
        EXPECT_EQ(partition.leaves_of(rank).begin % 16, 0);
    EXPECT_EQ(partition.dealt_to(180, 0).most_leaves(), 11);
}

TEST(ParallelTable, MomentsMatchTheReferenceInMemoryOrNot) {
    Data data{blobs(5003, 6, 4)};
    for (int i = 0; i < 5003; ++i) data.weights.push_back(i < 600 ? 0 : i % 3);
    Team team(world(), 2);
    const auto streamed = table_of(team, data);
    const ResidentTable resident(*streamed);
    const ColumnMoments moments = column_moments(*streamed);
    EXPECT_LT(largest_difference(moments.mean, reference::mean(data.x, data.weights)), 1e-13);
    EXPECT_NEAR(moments.squares[5], reference::scatter(data.x, data.weights)(5, 5), 1e-8);
    EXPECT_EQ(pack(column_moments(resident)), pack(moments));
}

TEST(ParallelTable, LongerLeavesHoldTheSameBlocks) {
    Data data{blobs(1500, 5, 4)};
    for (int i = 0; i < 1500; ++i) data.weights.push_back(i % 3);
    data.y = data.weights;
    Team team(world(), 2);
    const auto table = table_of(team, data);
    for (const auto& [least_rows, leaves] : {std::pair{0, 47}, {33, 24}, {100'000, 12}}) {
        const CoarseTable coarse(*table, least_rows);
        EXPECT_EQ(coarse.partition().leaves(), leaves);
        EXPECT_EQ(fingerprint(coarse), fingerprint(*table));
    }
    EXPECT_EQ(CoarseTable::most_moved_blocks(Partition(1 << 24, 200, 48, 0), 100'000), 0);
}

TEST(ParallelTable, EachGroupIsDealtAWholeCopy) {
    // Long enough for several rounds, with blocks that are thinned and blocks that are empty.
    Data data{blobs(90'001, 40, 4)};
    for (int i = 0; i < 90'001; ++i) data.weights.push_back(i % 3);
    data.y = data.weights;
    Team team(world(), 2);
    const auto table = table_of(team, data);
    const auto is_kept = [](Index row) { return row >= 3000 && (row > 50'000 || row % 5 != 0); };
    const auto draws = [&](const Block& block, std::uint8_t* uses) {
        for (Index i = 0; i < block.rows(); ++i) uses[i] = is_kept(block.global_row(i)) ? 1 : 0;
    };
    const SubsetTable thinned(*table, draws, 77'600, false);
    const ResidentTable resident(thinned);
    for (const int groups : {1, 2, 3}) {
        Team group = team.split(world().rank() % groups);
        for (const Table* source : std::array<const Table*, 3>{table.get(), &thinned, &resident})
            EXPECT_EQ(fingerprint(*deal_to_groups(*source, group)), fingerprint(*source));
    }
}

TEST(ParallelTable, TheFingerprintFollowsTheValuesAlone) {
    Data data{blobs(3000, 3, 2)};
    Team team(world(), 2);
    Team single(alone(), 1);
    const std::uint64_t before = fingerprint(*table_of(team, data));
    EXPECT_EQ(fingerprint(*table_of(single, data)), before);
    std::swap(data.x(5, 0), data.x(2900, 0));
    EXPECT_NE(fingerprint(*table_of(team, data)), before);
}

TEST(ParallelTable, PicksTheLeastKeysAndFetchesTheirRows) {
    Data data{Matrix(4000, 2)};
    for (Index i = 0; i < 4000; ++i)
        data.x.set_row(i, Vector{static_cast<double>(i * 7 % 1000), -0.0});
    Team team(world(), 2);
    const auto table = table_of(team, data);
    const std::vector<Index> rows = least_rows(*table, 3, [](const Block& block, double* keys) {
        for (Index i = 0; i < block.rows(); ++i) keys[i] = block.features(i, 0);
    });
    EXPECT_THAT(rows, ElementsAre(0, 143, 286));
    EXPECT_EQ(fetch_rows(*table, {3999, 1, 3999}), Matrix(3, 2, {993, 0, 7, 0, 993, 0}));
    data.x(0, 1) = 0.0;
    EXPECT_EQ(count_distinct_rows(*table, 5000), 1000);
    EXPECT_EQ(count_distinct_rows(*table, 10), 10);
}

}  // namespace shoal::test
