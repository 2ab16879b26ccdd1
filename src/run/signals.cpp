#include "run/signals.hpp"

#include <atomic>
#include <csignal>

#include "core/files.hpp"

namespace shoal {
namespace {

std::atomic<bool> stop_signalled = false;

void note_stop(int /*signal*/) {
    stop_signalled = true;
}

void clean_up_and_die(int signal) {
    PendingFile::remove_current();
    std::raise(signal);  // SA_RESETHAND has put the default action back
}

void handle(int signal, void (*handler)(int), unsigned flags) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    sigaction(signal, &action, nullptr);
}

}  // namespace

void install_signal_handlers() {
    handle(SIGUSR1, note_stop, SA_RESTART);
    handle(SIGTERM, clean_up_and_die, SA_RESETHAND);
    handle(SIGINT, clean_up_and_die, SA_RESETHAND);
    handle(SIGXFSZ, SIG_IGN, 0);  // a file size limit then fails the write, like a full disk
}

bool stop_was_signalled() {
    return stop_signalled;
}

}  // namespace shoal
