#pragma once

#include "core/files.hpp"
#include "run/ticker.hpp"
#include "run/time_limit.hpp"
#include "shoal/parallel/communicator.hpp"

namespace shoal::workflow {

/// Ends a job that its time limit finds in the middle of a step, where it cannot save.
///
/// A pass over the table is given up within a few blocks, and throws on all ranks. Other work,
/// such as one large solve, can only be ended with the process, a little later.
class OverrunGuard {
public:
    /// Collective. `checkpoint` is the path of the job's checkpoint, or empty.
    OverrunGuard(const Communicator& ranks, std::shared_ptr<TimeLimit> limit,
                 std::string checkpoint, bool may_exit);
    OverrunGuard(const OverrunGuard&) = delete;
    OverrunGuard& operator=(const OverrunGuard&) = delete;

    /// The error with which a pass must end now, if there is one.
    std::optional<Error> interruption() const;

private:
    Error verdict() const;

    std::shared_ptr<TimeLimit> limit_;
    std::string checkpoint_;
    FileStamp first_checkpoint_;
    std::optional<Ticker> watchdog_;
};

}  // namespace shoal::workflow
