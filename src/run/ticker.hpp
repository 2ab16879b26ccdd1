#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace shoal {

/// Calls a function at intervals on a thread of its own, for as long as this object lives. The
/// function must not throw, or call MPI.
class Ticker {
public:
    Ticker(std::chrono::milliseconds interval, std::function<void()> tick);
    Ticker(const Ticker&) = delete;
    Ticker& operator=(const Ticker&) = delete;
    ~Ticker();

private:
    int stop_event_;
    std::thread thread_;
};

}  // namespace shoal
