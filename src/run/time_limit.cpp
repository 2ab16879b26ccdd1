#include "run/time_limit.hpp"

#include <algorithm>

namespace shoal {

bool TimeLimit::comes_within(double reserve) {
    const auto is_near = [&] { return seconds_since(start_) + reserve >= seconds_; };
    if (!is_near()) return false;
    constexpr double seconds_between_renewals = 1;
    const std::lock_guard lock(renewal_mutex_);
    if (renewal_ && seconds_since(last_renewal_) >= seconds_between_renewals) {
        if (const std::optional<double> left = renewal_()) seconds_ = seconds_since(start_) + *left;
        last_renewal_ = Clock::now();
    }
    return is_near();
}

bool TimeLimit::is_overrun(double delay) {
    // A shorter limit asks for a few steps at a time, and a limit of 0 for exactly one.
    constexpr double least_seconds = 5;
    if (saves_under_way_ > 0 || seconds_ == 0 || seconds_since(start_) < least_seconds + delay)
        return false;
    // Less than a stop between two steps leaves, so that such a stop comes first if it can.
    return comes_within(std::min(10.0, 0.03 * seconds_) - delay);
}

}  // namespace shoal
