#include "run/ticker.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "shoal/core/error.hpp"

namespace shoal {

// A condition variable would wait until a time of the clock, which the simulator replaces.
Ticker::Ticker(std::chrono::milliseconds interval, std::function<void()> tick)
    : stop_event_(eventfd(0, EFD_CLOEXEC)) {
    if (stop_event_ < 0) throw system_error("cannot start a timer");
    thread_ = std::thread([this, interval, work = std::move(tick)] {
        pollfd stop{.fd = stop_event_, .events = POLLIN};
        while (poll(&stop, 1, static_cast<int>(interval.count())) <= 0) work();
    });
}

Ticker::~Ticker() {
    eventfd_write(stop_event_, 1);
    thread_.join();
    close(stop_event_);
}

}  // namespace shoal
