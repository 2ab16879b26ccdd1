#include "parallel/relay.hpp"

#include "support/data.hpp"

namespace shoal::test {

namespace {

void expect_ranks_in_order(Index shared_bytes) {
    // Some ranks have several parcels, and some none.
    const Matrix x =
        normal_rows(world().rank() % 3 * 1700 + (world().is_root() ? 5 : 0), 3, world().rank());
    Vector states(2 * x.rows());
    relay(world(), x.view(), states, 2, shared_bytes, [](const Rows& rows, double* own) {
        for (Index i = 0; i < rows.rows(); ++i) {
            own[2 * i] = 10 * own[2 * i] + world().rank() + 1;
            own[2 * i + 1] = rows(i, world().rank() % 3);
        }
    });
    double order = 0;
    for (int rank = 0; rank < world().size(); ++rank) order = 10 * order + rank + 1;
    for (Index i = 0; i < x.rows(); ++i) {
        EXPECT_EQ(states[2 * i], order);
        EXPECT_EQ(states[2 * i + 1], x(i, (world().size() - 1) % 3));
    }
}

}  // namespace

TEST(ParallelRelay, EveryRowMeetsTheRanksInOrderByMessages) {
    expect_ranks_in_order(0);
}

TEST(ParallelRelay, EveryRowMeetsTheRanksInOrderInSharedMemory) {
    expect_ranks_in_order(Index{1} << 20);
    expect_ranks_in_order(Index{12'000} * world().size());  // 300 rows of each rank in a round
}

}  // namespace shoal::test
