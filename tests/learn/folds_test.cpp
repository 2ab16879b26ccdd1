#include "shoal/learn/folds.hpp"

#include "learn/validation/fold_tables.hpp"
#include "statistics/moments.hpp"
#include "support/data.hpp"

namespace shoal::test {
namespace {

/// Sorted by class, with classes of very different sizes.
Data uneven_classes(Index rows) {
    Data data{.x = normal_rows(rows, 2), .classes = 3};
    for (Index i = 0; i < rows; ++i) data.y.push_back(i < 13 ? 0 : i < rows / 3 ? 1 : 2);
    return data;
}

/// How each fold uses each row, on every rank.
std::vector<std::vector<std::uint8_t>> uses_of(const Data& data, const FoldOptions& options,
                                               const Communicator& ranks = world()) {
    Team team(ranks, 1);
    const auto table = table_of(team, data);
    const Folds folds(*table, options, Random(3));
    std::vector<std::vector<std::uint8_t>> all;
    for (Index fold = 0; fold < folds.count(); ++fold) {
        std::vector<std::uint8_t> mine(table->partition().my_rows().size());
        for_each_block(*table, [&](const Block& block) {
            folds.assign(fold, block, &mine[table->partition().local_offset(block.number)]);
        });
        all.push_back(ranks.concatenate_values(mine));
    }
    return all;
}

Index tested_in(const std::vector<std::uint8_t>& uses, Range rows) {
    return std::count(uses.begin() + rows.begin, uses.begin() + rows.end, Folds::tested);
}

}  // namespace

TEST(ParallelFolds, AreEvenStratifiedAndTheSameOnAnyRanks) {
    const Data data = uneven_classes(1003);
    const auto uses = uses_of(data, {.folds = 4, .repeats = 2});
    EXPECT_EQ(uses, uses_of(data, {.folds = 4, .repeats = 2}, alone()));
    EXPECT_NE(uses[0], uses[4]);
    for (const auto& fold : uses) {
        for (const Range rows : {Range{0, 1003}, {0, 13}, {13, 334}, {334, 1003}})
            EXPECT_NEAR(static_cast<double>(tested_in(fold, rows)),
                        static_cast<double>(rows.size()) / 4, 0.99);
    }
    for (Index i = 0; i < 1003; ++i)
        EXPECT_EQ(uses[0][i] + uses[1][i] + uses[2][i] + uses[3][i], Folds::tested + 3);
}

TEST(ParallelFolds, NeighboursShareAFoldOnlyByChance) {
    const auto fold = uses_of({normal_rows(8192, 1)}, {.folds = 2}).front();
    for (const Index lag : {1, 2, 64, 1024, 4096}) {
        Index same = 0;
        for (Index i = 0; i < 4096; ++i) same += fold[i] == fold[i + lag] ? 1 : 0;
        EXPECT_NEAR(static_cast<double>(same), 2048, 160) << lag;
    }
}

TEST(ParallelFolds, AHoldoutHasItsShareOfEachClass) {
    const auto fold = uses_of(uneven_classes(1000), {.holdout = 0.3}).front();
    EXPECT_EQ(tested_in(fold, {0, 1000}), 300);
    EXPECT_NEAR(static_cast<double>(tested_in(fold, {0, 13})), 3.9, 1);
}

TEST(ParallelFolds, OrderedFoldsTrainOnEarlierRowsOnly) {
    const auto uses = uses_of({normal_rows(103, 1)}, {.folds = 4, .ordered = true});
    for (Index fold = 0; fold < 4; ++fold) {
        const Index first = 23 + 20 * fold;
        for (Index i = 0; i < 103; ++i)
            EXPECT_EQ(uses[fold][i], i < first ? 1 : i < first + 20 ? Folds::tested : 0);
    }
}

TEST(ParallelFolds, TheBootstrapTestsTheRowsThatItDoesNotDraw) {
    const auto fold = uses_of({normal_rows(20000, 1)}, {.bootstrap = 1}).front();
    double draws = 0;
    for (const std::uint8_t use : fold) draws += use == Folds::tested ? 0 : use;
    EXPECT_NEAR(draws / 20000, 1, 0.03);
    EXPECT_NEAR(static_cast<double>(tested_in(fold, {0, 20000})) / 20000, 0.368, 0.015);
}

TEST(ParallelFolds, SortingInPlaceGivesTheBlocksOfAViewAndCanBeUndone) {
    Data data = uneven_classes(777);
    data.weights = Vector(data.x.values().begin(), data.x.values().begin() + 777);
    Team team(world(), 2);
    const auto table = table_of(team, data);
    for (const FoldOptions& options :
         {FoldOptions{.folds = 3}, FoldOptions{.folds = 3, .ordered = true}}) {
        ResidentTable resident(*table);
        const Folds folds(*table, options, Random(1));
        FoldTables views(*table, folds);
        FoldTables sorted(resident, folds);
        for (const Index fold : {2, 0, 1}) {
            views.turn_to(fold);
            sorted.turn_to(fold);
            EXPECT_EQ(fingerprint(sorted.training()), fingerprint(views.training()));
            EXPECT_EQ(fingerprint(sorted.testing()), fingerprint(views.testing()));
            EXPECT_EQ(sorted.training().rows(), views.training().rows());
        }
        sorted.restore();
        EXPECT_EQ(fingerprint(resident), fingerprint(*table));
    }
}

}  // namespace shoal::test
