#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "shoal/run/log.hpp"

namespace shoal {

/// When a job must have ended. Any thread may ask.
class TimeLimit {
public:
    /// Says how many seconds are left now, for a limit that may be extended while the job runs.
    using Renewal = std::function<std::optional<double>()>;

    TimeLimit(Clock::time_point start, double seconds, Renewal renewal = {})
        : start_(start), seconds_(seconds), renewal_(std::move(renewal)) {}

    /// From the start of the job.
    double seconds() const { return seconds_; }

    /// Whether it is SLURM's, which then kills the job.
    bool is_imposed() const { return renewal_ != nullptr; }

    /// Whether it comes within so many seconds. It asks for a renewal before it says yes.
    bool comes_within(double reserve);

    /// Whether work must be given up in the middle of a step, or should have been `delay` ago.
    bool is_overrun(double delay = 0);

    /// While this object lives, nothing counts as overrun: the job is saving what it has.
    class Saving {
    public:
        /// `limit` may be null.
        explicit Saving(TimeLimit* limit) : limit_(limit) {
            if (limit_ != nullptr) ++limit_->saves_under_way_;
        }
        Saving(const Saving&) = delete;
        Saving& operator=(const Saving&) = delete;
        ~Saving() {
            if (limit_ != nullptr) --limit_->saves_under_way_;
        }

    private:
        TimeLimit* limit_;
    };

private:
    Clock::time_point start_;
    std::atomic<double> seconds_;
    Renewal renewal_;
    std::mutex renewal_mutex_;
    Clock::time_point last_renewal_ = Clock::now();
    std::atomic<int> saves_under_way_ = 0;
};

}  // namespace shoal
