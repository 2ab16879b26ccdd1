#include <hdf5.h>
#include <unistd.h>

#include <csignal>

#include "io/hdf5/crashes.hpp"
#include "support/world.hpp"

namespace shoal::test {
namespace {

constexpr int status_of_earlier_handler = 9;

/// Crashes with a file open, as the program does after `explain_crashes`.
void crash(bool inside_hdf5) {
    std::signal(SIGSEGV, [](int /*signal*/) { _exit(status_of_earlier_handler); });
    h5::explain_crashes();
    h5::note_opened_file("survey.h5");
    if (!inside_hdf5) std::raise(SIGSEGV);
    H5Piterate(
        H5Pcreate(H5P_FILE_ACCESS), nullptr,
        [](hid_t /*list*/, const char* /*name*/, void* /*data*/) { return std::raise(SIGSEGV); },
        nullptr);
}

}  // namespace

TEST(Hdf5CrashDeathTest, OneInsideTheLibraryIsBadInputAndNamesTheFile) {
    EXPECT_EXIT(crash(true), testing::ExitedWithCode(2), "shoal: error: .*survey.h5");
}

TEST(Hdf5CrashDeathTest, AnyOtherGoesToTheEarlierHandler) {
    EXPECT_EXIT(crash(false), testing::ExitedWithCode(status_of_earlier_handler), "");
}

}  // namespace shoal::test
