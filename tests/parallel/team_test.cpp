#include "shoal/parallel/team.hpp"

#include <unistd.h>

#include <numeric>

#include "shoal/core/buffer.hpp"
#include "shoal/core/random.hpp"
#include "support/world.hpp"

namespace shoal::test {
namespace {

/// Neither commutative nor associative, so any other tree gives another result.
double tangle(double earlier, double later) {
    const auto bits =
        mix(static_cast<std::uint64_t>(earlier) * 3 + mix(static_cast<std::uint64_t>(later)));
    return static_cast<double>(bits >> 12);
}

double tangle_of(Index first, Index span, Index leaves) {
    if (span == 1) return static_cast<double>(first + 1);
    const double left = tangle_of(first, span / 2, leaves);
    return first + span / 2 < leaves ? tangle(left, tangle_of(first + span / 2, span / 2, leaves))
                                     : left;
}

Range uneven_share(Index leaves, std::uint64_t seed) {
    std::vector<Index> cuts{0, leaves};
    for (int rank = 1; rank < world().size(); ++rank)
        cuts.push_back(Random(seed).below(leaves + 1, rank));
    std::sort(cuts.begin(), cuts.end());
    return {cuts[world().rank()], cuts[world().rank() + 1]};
}

}  // namespace

TEST(ParallelTeam, MergesAlongOneTreeHoweverLeavesAreDealt) {
    for (const Index leaves : {1, 2, 3, 7, 64, 100, 1000}) {
        for (const Index threads : {1, 2, 5}) {
            Team team(world(), threads);
            const Vector total = team.reduce(
                uneven_share(leaves, leaves * threads), 1,
                [](Index leaf, Partial partial) { partial[0] = static_cast<double>(leaf + 1); },
                [](Partial earlier, std::span<const double> later) {
                    earlier[0] = tangle(earlier[0], later[0]);
                });
            EXPECT_EQ(total, world().is_root() ? Vector{tangle_of(0, 1024, leaves)} : Vector{});
        }
    }
}

TEST(ParallelTeam, TheRootGetsTheTotalWhoeverHasTheLeaves) {
    Team team(world(), 1);
    const auto count = [](Index, Partial partial) { partial[0] = 1; };
    for (const Index leaves : {0, 5}) {
        const Range mine{0, world().rank() == world().size() - 1 ? leaves : 0};
        EXPECT_EQ(team.reduce(mine, 1, count, add_partials, Team::Receivers::all),
                  Vector{static_cast<double>(leaves)});
    }
}

TEST(ParallelTeam, PanelsMergeAlongTheSameTree) {
    // The header takes part in each entry's merge, and a panel must know where it lies.
    constexpr Index size = 5000;
    const auto leaf = [](Index number, Partial partial) {
        std::iota(partial.begin(), partial.end(), static_cast<double>(number * size));
    };
    PanelMerge by_panels{.header = 2};
    by_panels.merge = [](Index first, Partial earlier, std::span<const double> later) {
        for (Index i = std::ssize(earlier) - 1; i >= 0; --i) {
            const auto place = static_cast<double>(i < 2 ? i : first + i - 2);
            earlier[i] = tangle(tangle(earlier[i], later[i]), tangle(earlier[0], later[1] + place));
        }
    };
    for (const Index grain : {1, 7, 3000}) {  // the last leaves most ranks no panel
        by_panels.start_before = [=](Index place) { return 2 + (place - 2) / grain * grain; };
        for (const Index leaves : {1, 3, 45}) {
            const Vector expected =
                Team(alone(), 1).reduce({0, leaves}, size, leaf, by_panels, Team::Receivers::all);
            Team team(world(), 2);
            const Range mine = uneven_share(leaves, grain);
            EXPECT_EQ(team.reduce(mine, size, leaf, by_panels, Team::Receivers::all), expected);
            EXPECT_EQ(team.reduce(mine, size, leaf, by_panels, Team::Receivers::root),
                      world().is_root() ? expected : Vector());
        }
    }
}

TEST(ParallelTeam, AllRanksThrowTheErrorOfTheLowestRow) {
    Team team(world(), 3);
    const auto fail_some = [](Index leaf, Partial) {
        if (leaf % 40 == 37) throw input_error("leaf " + std::to_string(leaf), leaf);
    };
    EXPECT_EQ(refusal_of([&] { team.reduce(uneven_share(300, 1), 2, fail_some, add_partials); }),
              "leaf 37");
    EXPECT_EQ(refusal_of([&] {
                  team.reduce(uneven_share(300, 1), 5000, fail_some, PanelMerge::sum(),
                              Team::Receivers::all);
              }),
              "leaf 37");
    EXPECT_EQ(world().combined(1, Communicator::Operation::sum), world().size());
}

TEST(ParallelTeam, SignalsTravelWithAReduction) {
    Team team(world(), 1);
    team.exchange_signal_source([] { return world().rank() == world().size() - 1 ? 4 : 0; });
    for (const Index size : {1, 5000}) {
        for (const auto receivers : {Team::Receivers::root, Team::Receivers::all}) {
            team.reduce(
                uneven_share(10, 2), size, [](Index, Partial) {}, PanelMerge::sum(), receivers);
            const Index sent = world().messages_sent();
            EXPECT_EQ(team.take_signals(), 4);
            EXPECT_EQ(world().messages_sent(), sent);
        }
    }
    EXPECT_EQ(team.take_signals(), 4);
}

TEST(ParallelCommunicator, AnErrorOnOneRankReachesAll) {
    const auto last_fails = [] {
        if (world().rank() == world().size() - 1) throw input_error("the last rank's");
    };
    EXPECT_EQ(refusal_of([&] { world().agree(last_fails); }), "the last rank's");
}

TEST(ParallelCommunicator, ConcatenatesInRankOrder) {
    Bytes expected;
    for (int rank = 0; rank < world().size(); ++rank)
        expected.insert(expected.end(), rank, std::byte(rank));
    EXPECT_EQ(world().concatenate(Bytes(world().rank(), std::byte(world().rank()))), expected);
}

TEST(ParallelCommunicator, AnExchangeSendsOnlyWhatIsNotEmpty) {
    const int next = (world().rank() + 1) % world().size();
    const int before = (world().rank() + world().size() - 1) % world().size();
    const Index sent = world().messages_sent();
    const std::vector<Bytes> received = world().exchange(
        [&](int to) { return Bytes(to == next ? 3 + world().rank() : 0, std::byte(to)); });
    EXPECT_LE(world().messages_sent() - sent, 2);
    for (int from = 0; from < world().size(); ++from)
        EXPECT_EQ(received[from], Bytes(from == before ? 3 + from : 0, std::byte(world().rank())));
}

TEST(ParallelCommunicator, CountsTheTrafficOfItsGroups) {
    const Communicator same = world().split(0);
    const Index sent = world().bytes_sent();
    same.combined(1, Communicator::Operation::sum);
    EXPECT_EQ(world().bytes_sent() - sent, world().size() > 1 ? 8 : 0);
}

TEST(ParallelCommunicator, MessagesMayPassTwoGigabytes) {
    const Index free_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (world().size() != 2 || free_bytes < Index{8} << 30)
        GTEST_SKIP() << "takes 2 ranks and 5 GB";
    const Index count = (Index{1} << 28) + 1000;
    const Buffer<Index> values(count);
    if (world().is_root()) std::iota(values.data(), values.data() + count, 0);
    world().broadcast_bytes(std::as_writable_bytes(std::span(values.data(), count)));
    EXPECT_EQ(std::accumulate(values.data(), values.data() + count, Index{0}),
              count * (count - 1) / 2);
}

}  // namespace shoal::test
