#include "run/output_claim.hpp"

#include "run/process_identity.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class Claims : public InFolder {
protected:
    static constexpr std::chrono::milliseconds beat{40};

    static void claim_once() {
        Log log;
        const OutputClaim claim("r.h5", log, beat);
        claim.verify();
    }

    /// Leaves the file of a claim that this holder has made.
    static void leave_claim_of(const ProcessIdentity& holder, Index count = 0) {
        write_whole_file("r.h5.lock", "shoal is writing the file beside this one\n" +
                                          holder.text() + '\n' + std::to_string(count) + '\n');
    }

    static ProcessIdentity on_another_node() {
        return {"node17", "another boot", "4711", "1", "99", "0"};
    }
};

TEST_F(Claims, ASecondIsRefusedAndTheFirstLeavesNothing) {
    {
        Log log;
        const OutputClaim first("r.h5", log, beat);
        EXPECT_THAT(refusal_of(claim_once), HasSubstr("another job is writing r.h5: process"));
        first.verify();
    }
    EXPECT_THAT(files(), ElementsAre());
}

TEST_F(Claims, AJobOnAnotherNodeIsKnownByItsBeat) {
    leave_claim_of(on_another_node());
    Index count = 0;
    {
        const Ticker heart(beat, [&] { leave_claim_of(on_another_node(), ++count); });
        EXPECT_THAT(refusal_of(claim_once), HasSubstr("process 4711 on node17, in SLURM job 99"));
    }
    claim_once();
    EXPECT_THAT(files(), ElementsAre());
}

TEST_F(Claims, WhatAKilledJobHasLeftIsRemovedAndNothingElse) {
    ProcessIdentity killed = ProcessIdentity::of_this_process();
    killed.start = "0";  // its number has since gone to this process
    EXPECT_EQ(killed.is_running(), false);
    leave_claim_of(killed);
    for (const char* name :
         {"r.h5.0a1b2c3d.partial", "r.h5.my-own.partial", "s.h5.0a1b2c3d.partial"})
        save_text(name, "");
    claim_once();
    EXPECT_THAT(files(), ElementsAre("r.h5.my-own.partial", "s.h5.0a1b2c3d.partial"));
}

TEST_F(Claims, AJobThatWasTakenOverFindsOutAndLeavesTheNewClaim) {
    {
        Log log;
        const OutputClaim suspended("r.h5", log, beat);
        leave_claim_of(on_another_node());
        EXPECT_TRUE(failure_of([&] { suspended.verify(); }));
    }
    EXPECT_THAT(files(), ElementsAre("r.h5.lock"));
}

TEST_F(Claims, AnotherProgramsFileOfThatNameStays) {
    save_text("r.h5.lock", "mine");
    EXPECT_THAT(refusal_of(claim_once), HasSubstr("r.h5.lock is in the way"));
    EXPECT_EQ(text_of("r.h5.lock"), "mine");
}

}  // namespace shoal::test
