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
        const Progress outer(log, "restart", 4, Progress::Length::exact, 1);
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
    EXPECT_EQ(logged_by(Log::Style::lines),
              "a note\n 25% restart 2/4, iteration 501/1000, detail\nshoal: warning: twice\n");
}

TEST(Log, ATerminalGetsABarThatMakesWayForWarnings) {
    EXPECT_THAT(logged_by(Log::Style::bar),
                AllOf(HasSubstr("[####   "), HasSubstr("\r\x1b[Kshoal: warning")));
}

TEST(Log, TheTimeLeftFollowsFromALoopsOwnPaceAndOnlyIfItsLengthIsKnown) {
    const auto shown_for = [](Progress::Length length) {
        testing::internal::CaptureStderr();
        Log log(stderr, Log::Style::bar);
        const Progress job(log, "", 1);
        std::this_thread::sleep_for(
            std::chrono::milliseconds(300));  // a start that says nothing of the pace
        Progress(log, "iteration", 300, length).update(1);
        return testing::internal::GetCapturedStderr();
    };
    EXPECT_THAT(shown_for(Progress::Length::exact),
                testing::ContainsRegex("iteration 2/300, ETA [0-9]\\.[0-9]+ s"));
    EXPECT_THAT(shown_for(Progress::Length::at_most),
                AllOf(HasSubstr(" s each"), Not(HasSubstr("ETA"))));
}

TEST(Log, AFullStreamIsNoError) {
    std::FILE* full = std::fopen("/dev/full", "w");
    Log log(full, Log::Style::lines);
    log.note("lost");
    log.warn("kept");
    std::fclose(full);
    EXPECT_THAT(log.warnings(), ElementsAre("kept"));
}

TEST(Log, QuietLeavesOnlyWarnings) {
    EXPECT_EQ(logged_by(Log::Style::quiet), "shoal: warning: twice\n");
}

}  // namespace shoal::test
