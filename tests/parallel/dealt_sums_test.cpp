#include "parallel/dealt_sums.hpp"

#include "support/data.hpp"

namespace shoal::test {

TEST(ParallelDealtSums, GiveEachRankItsSumsWithAndWithoutSharedMemory) {
    const int ranks = world().size();
    for (const Index spare_bytes : {0, 1 << 20}) {
        DealtSums sums(world(), std::vector<Index>(ranks, 5), spare_bytes);
        for (Index round = 0; round < 20; ++round) {
            std::vector<Index> lengths(ranks);
            for (int rank = 0; rank < ranks; ++rank) lengths[rank] = (rank + round) % 6;
            sums.begin(lengths);
            for (int rank = 0; rank < ranks; ++rank) {
                for (Index i = 0; i < lengths[rank]; ++i)
                    sums.terms_for(rank)[i] = (world().rank() + 1) * (round + rank - i);
            }
            std::vector<Index> mine(lengths[world().rank()]);
            sums.finish(mine);
            for (Index i = 0; i < std::ssize(mine); ++i)
                EXPECT_EQ(mine[i], ranks * (ranks + 1) / 2 * (round + world().rank() - i));
        }
    }
}

}  // namespace shoal::test
