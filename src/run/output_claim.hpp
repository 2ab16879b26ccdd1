#pragma once

#include "core/files.hpp"
#include "run/ticker.hpp"
#include "shoal/run/log.hpp"

namespace shoal {

/// Keeps other jobs from an output, for as long as this object lives. One rank holds it.
///
/// Many cluster file systems have no locks, so the claim is a file, OUTPUT.lock, which only one job
/// can create. It names its holder, and has a count that the holder raises every few seconds. A
/// killed job leaves the file behind. The next takes it over at once if it can see that the holder
/// has ended, and otherwise once the count has stood still for long enough. No clocks are compared.
class OutputClaim {
public:
    /// Throws an `Error` if a running job holds the output. Removes the temporary files of earlier
    /// ones. `beat` is the time between two raises of the count.
    OutputClaim(std::string output, Log& log,
                std::chrono::milliseconds beat = std::chrono::seconds(2));
    OutputClaim(const OutputClaim&) = delete;
    OutputClaim& operator=(const OutputClaim&) = delete;
    ~OutputClaim();

    /// Throws an `Error` if another job has taken the output over, as it may while this one is
    /// suspended.
    void verify() const;

private:
    /// Returns once the file is gone, or has another holder.
    void outwait_holder(Log& log) const;
    bool is_held() const;
    void write_count();

    std::string output_;
    std::string path_;
    std::chrono::milliseconds beat_;
    std::string holder_;
    Index count_ = 0;
    std::optional<File> file_;
    std::optional<RemovedOnExit> removal_;
    std::optional<Ticker> heart_;
};

}  // namespace shoal
