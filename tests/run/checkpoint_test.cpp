#include "run/checkpoint_file.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelCheckpoint : public InFolder {
protected:
    static constexpr const char* job = "fit kmeans d.h5 --k 5 -o r.h5";

    ParallelCheckpoint() {
        save("d.h5", blobs(900, 3, 2));
        const auto stop = failure_of([] { run(std::string(job) + " --time-limit 0s"); });
        EXPECT_TRUE(stop && stop->status() == Status::stopped);
        EXPECT_THAT(files(), ElementsAre("d.h5", "r.h5.checkpoint"));
    }
};

TEST_F(ParallelCheckpoint, OtherOptionsAreRefusedByName) {
    EXPECT_THAT(refusal(std::string(job) + " --seed 9"), HasSubstr("--seed was 0 and is now 9"));
    EXPECT_THAT(refusal(std::string(job) + " --max-iter 5"), HasSubstr("--max-iter"));
    EXPECT_THAT(refusal("fit pca d.h5 -o r.h5"), HasSubstr("kmeans"));
    EXPECT_THAT(run(std::string(job) + " --threads 2 --memory 50M"), HasSubstr("resuming"));
}

TEST_F(ParallelCheckpoint, ChangedDataIsRefused) {
    Matrix x = blobs(900, 3, 2);
    x(899, 2) += 1e-9;
    save("d.h5", x);
    EXPECT_THAT(refusal(job), AllOf(HasSubstr("data"), HasSubstr("remove the checkpoint")));
}

TEST_F(ParallelCheckpoint, OneOfAnotherBuildIsRefusedByNameAndStays) {
    const std::string path = "r.h5.checkpoint";
    const Record sound = world().from_root([&] { return read_checkpoint_file(path).value(); });
    const auto expect_refused = [&](const std::string& sign) {
        const std::string before = text_of(path);
        EXPECT_THAT(refusal(job),
                    AllOf(HasSubstr(path), HasSubstr("another build"), HasSubstr(sign)));
        EXPECT_EQ(text_of(path), before);
    };
    std::string newer = text_of(path);
    newer[16] = 99;
    save_text(path, newer);
    expect_refused("version 99");

    world().on_root(
        [&] { write_checkpoint_file(path, with(sound, "identity/--novel", std::string("1"))); });
    expect_refused("--novel");
    world().on_root(
        [&] { write_checkpoint_file(path, with(sound, "loops/0/state/done", std::string("no"))); });
    expect_refused("done");
}

TEST_F(ParallelCheckpoint, AnyDamageIsRefused) {
    const std::string sound = text_of("r.h5.checkpoint");
    for (const std::size_t at : {std::size_t{0}, std::size_t{25}, sound.size() / 2}) {
        std::string damaged = sound;
        damaged[at] = static_cast<char>(damaged[at] ^ 0x40);
        save_text("r.h5.checkpoint", damaged);
        EXPECT_THAT(refusal(job), HasSubstr("damaged")) << at;
        save_text("r.h5.checkpoint", sound.substr(0, at));
        EXPECT_THAT(refusal(job), HasSubstr("damaged")) << at;
    }
}

}  // namespace shoal::test
