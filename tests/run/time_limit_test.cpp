#include "run/time_limit.hpp"

#include <thread>

#include "support/world.hpp"

namespace shoal::test {

TEST(TimeLimit, AnExtensionIsFoundWhenTheEndComesNear) {
    int asked = 0;
    TimeLimit limit(Clock::now() - std::chrono::seconds(100), 110,
                    [&] { return 1000.0 * ++asked; });
    EXPECT_FALSE(limit.comes_within(1));
    EXPECT_EQ(asked, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(1050));
    EXPECT_FALSE(limit.comes_within(20));
    EXPECT_EQ(asked, 1);
    EXPECT_TRUE(limit.comes_within(2000));
}

TEST(TimeLimit, IsNotOverrunWhileTheJobSavesOrIfItAsksForOneStep) {
    const Clock::time_point start = Clock::now() - std::chrono::seconds(100);
    TimeLimit limit(start, 90);
    EXPECT_TRUE(limit.is_overrun());
    EXPECT_FALSE(limit.is_overrun(60));
    const TimeLimit::Saving saving(&limit);
    EXPECT_FALSE(limit.is_overrun());
    EXPECT_FALSE(TimeLimit(start, 0).is_overrun());
}

}  // namespace shoal::test
