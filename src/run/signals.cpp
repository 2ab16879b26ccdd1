#include "run/signals.hpp"

#include <fcntl.h>
#include <unistd.h>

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
    RemovedOnExit::remove_all();
    std::raise(signal);  // SA_RESETHAND has put the default action back
}

bool is_ignored(int signal) {
    struct sigaction action {};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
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
    handle(SIGHUP, is_ignored(SIGHUP) ? SIG_IGN : clean_up_and_die, SA_RESETHAND);  // see nohup
    handle(SIGPIPE, SIG_IGN, 0);  // a log that nobody reads any more must not end the job
    handle(SIGXFSZ, SIG_IGN, 0);  // a file size limit then fails the write, like a full disk
}

void occupy_standard_streams() {
    // open takes the lowest free number. Read-only, so that writing to the stream still fails.
    int descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDONLY);
    if (descriptor >= 0) close(descriptor);
}

bool stop_was_signalled() {
    return stop_signalled;
}

}  // namespace shoal
