// What other jobs and programs may do to a job's files while it runs.

#include "run/output_claim.hpp"
#include "shoal/workflow.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelJobFiles : public InFolder {
protected:
    ParallelJobFiles() { save("d.h5", blobs(900, 3, 2)); }

    /// The error of a fit during which the root does something once.
    static std::string fit_during(const std::function<void()>& event, const OptionValues& options) {
        bool has_happened = !world().is_root();
        const Session session{.ranks = world(), .should_stop = [&] {
                                  if (!std::exchange(has_happened, true)) event();
                                  return false;
                              }};
        const auto failure = failure_of([&] { shoal::fit(session, "kmeans", "d.h5", options); });
        return failure ? failure->what() : "done";
    }

    static void touch_input() {
        std::filesystem::last_write_time(
            "d.h5", std::filesystem::last_write_time("d.h5") + std::chrono::seconds(1));
    }
};

TEST_F(ParallelJobFiles, EveryCommandIsRefusedAnOutputThatAJobHolds) {
    run("fit gmm d.h5 --k 2 -o model.h5");
    Log log;
    std::optional<OutputClaim> claim;
    world().on_root([&] { claim.emplace("held", log); });
    for (const char* line : {"predict model.h5 d.h5 -o held", "export d.h5 -o held"})
        EXPECT_THAT(refusal(line), HasSubstr("another job is writing held")) << line;
}

TEST_F(ParallelJobFiles, AFileThatHasAppearedIsNotReplacedWithoutForce) {
    const auto appear = [] { write_whole_file("r.h5", "finished"); };
    EXPECT_THAT(fit_during(appear, {{"output", "r.h5"}}), HasSubstr("r.h5 has appeared"));
    EXPECT_EQ(text_of("r.h5"), "finished");
    EXPECT_THAT(files(), ElementsAre("d.h5", "r.h5"));
    EXPECT_EQ(fit_during(appear, {{"output", "r.h5"}, {"force", true}}), "done");
}

TEST_F(ParallelJobFiles, AChangedInputGivesNoResultAndNoCheckpoint) {
    // A carried column is read again at the end.
    const OptionValues options{{"output", "r.h5"}, {"carry", "x0"}};
    EXPECT_THAT(fit_during(touch_input, options), HasSubstr("d.h5 has changed"));
    EXPECT_THAT(
        fit_during(touch_input, {{"output", "r.h5"}, {"carry", "x0"}, {"checkpoint-every", "0s"}}),
        HasSubstr("d.h5 has changed"));
    EXPECT_THAT(files(), ElementsAre("d.h5"));
}

TEST_F(ParallelJobFiles, AnInputMayChangeOnceAllOfItIsInMemory) {
    EXPECT_EQ(fit_during(touch_input, {{"output", "r.h5"}}), "done");
}

TEST_F(ParallelJobFiles, AnyPathThatTheFileSystemTakesServes) {
    const std::string folder = std::string(150, 'd') + "/ufs:" + std::string(150, 'e') + '/';
    world().on_root([&] { std::filesystem::create_directories(folder); });
    const std::string path = folder + std::string(252, 'r') + ".h5";
    const std::string line = "fit forest d.h5 --target x0 --trees 3 -o " + path;
    EXPECT_TRUE(failure_of([&] { run(line + " --time-limit 0s"); }));
    EXPECT_THAT(run(line), HasSubstr("resuming"));
    EXPECT_TRUE(load(path).contains("rows/prediction"));
    EXPECT_THAT(refusal("fit pca d.h5 -o " + std::string(300, 'r')), HasSubstr("too long"));
}

}  // namespace shoal::test
