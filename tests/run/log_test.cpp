#include <thread>

#include "shoal/run/log.hpp"
#include "support/world.hpp"

namespace shoal::test {
namespace {

std::string logged_by(Log::Style style) {
    testing::internal::CaptureStderr();
    {
        Log log(stderr, style);
        log.note("a note");
        const Progress outer(log, "restart", 2);
        Progress inner(log, "iteration", 1000, Progress::Length::at_most);
        std::this_thread::sleep_for(
            std::chrono::milliseconds(style == Log::Style::lines ? 2050 : 120));
        for (int done = 500; done < 600; ++done) inner.update(done, "detail");
        log.warn("twice");
        log.warn("twice");
    }
    return testing::internal::GetCapturedStderr();
}

}  // namespace

TEST(Log, AFileGetsFewPlainLines) {
    EXPECT_THAT(
        logged_by(Log::Style::lines),
        testing::MatchesRegex("a note\n 25% restart 1/2, iteration 501/1000, detail, ETA within "
                              "[0-9.]+ s\nshoal: warning: twice\n"));
}

TEST(Log, ATerminalGetsABarThatMakesWayForWarnings) {
    EXPECT_THAT(logged_by(Log::Style::bar),
                AllOf(HasSubstr("[####   "), HasSubstr("\r\x1b[Kshoal: warning")));
}

TEST(Log, QuietLeavesOnlyWarnings) {
    EXPECT_EQ(logged_by(Log::Style::quiet), "shoal: warning: twice\n");
}

}  // namespace shoal::test
