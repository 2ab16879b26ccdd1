#include "parallel/task_queue.hpp"

#include <numeric>
#include <thread>

#include "support/world.hpp"

namespace shoal::test {

TEST(ParallelTaskQueue, OtherGroupsTakeAllTasksWhileTheDealerIsInALongOne) {
    constexpr Index tasks = 12;
    Team team(alone(), 1);
    TaskQueue queue(world(), team, tasks);
    std::vector<Index> mine;
    while (const std::optional<Index> task = queue.next()) {
        mine.push_back(*task);
        for (int part = 0; part < 200 && *task == 0 && world().size() > 1; ++part)
            team.run_all(1,
                         [](Index) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); });
    }
    queue.close();
    EXPECT_TRUE(!world().is_root() || world().size() == 1 || mine.size() == 1);
    std::vector<Index> all = world().concatenate_values(mine);
    std::ranges::sort(all);
    std::vector<Index> expected(tasks);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(all, expected);
}

}  // namespace shoal::test
