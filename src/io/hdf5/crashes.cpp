#include "io/hdf5/crashes.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/files.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

// A signal handler cannot allocate, so the message lies ready.
std::array<char, 1024> crash_message;
std::size_t crash_message_length = 0;
std::array<struct sigaction, NSIG> earlier_actions;

bool is_inside_hdf5() {
    std::array<void*, 64> frames{};
    const int depth = backtrace(frames.data(), frames.size());
    for (int i = 0; i < depth; ++i) {
        Dl_info place{};
        if (dladdr(frames[i], &place) != 0 && place.dli_sname != nullptr &&
            std::string_view(place.dli_sname).starts_with("H5"))
            return true;
    }
    return false;
}

void on_crash(int signal) {
    if (crash_message_length > 0 && is_inside_hdf5()) {
        RemovedOnExit::remove_all();
        const bool told = write(STDERR_FILENO, crash_message.data(), crash_message_length) > 0;
        _exit(static_cast<int>(told ? Status::bad_input : Status::failed));
    }
    sigaction(signal, &earlier_actions[signal], nullptr);
    std::raise(signal);
}

}  // namespace

void explain_crashes() {
    is_inside_hdf5();  // the first backtrace loads a library, which a handler must not do
    struct sigaction action {};
    action.sa_handler = on_crash;
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE})
        sigaction(signal, &action, &earlier_actions[signal]);
}

void note_opened_file(const std::string& path) {
    crash_message_length =
        fmt::format_to_n(
            crash_message.data(), crash_message.size(),
            "shoal: error: the HDF5 library crashed, most likely on a damaged file. The "
            "last one opened was {:.800}. Check it with h5dump, or copy it again\n",
            printable(path))
            .out -
        crash_message.data();
}

}  // namespace shoal::h5
