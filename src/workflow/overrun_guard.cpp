#include "workflow/overrun_guard.hpp"

#include <unistd.h>

#include "parallel/session.hpp"

namespace shoal::workflow {

OverrunGuard::OverrunGuard(const Communicator& ranks, std::shared_ptr<TimeLimit> limit,
                           std::string checkpoint, bool may_exit)
    : limit_(std::move(limit)), checkpoint_(std::move(checkpoint)) {
    const bool is_root = ranks.is_root();
    if (is_root) first_checkpoint_ = FileStamp::of(checkpoint_);
    ranks.broadcast_bytes(std::as_writable_bytes(std::span(&first_checkpoint_, 1)));
    if (!may_exit) return;
    // The launcher kills all ranks once one has gone, so the one that explains goes first.
    watchdog_.emplace(std::chrono::milliseconds(100), [this, is_root] {
        if (!limit_->is_overrun(is_root ? 2 : 3)) return;
        const Error error = verdict();
        if (is_root) print_failure(error);
        RemovedOnExit::remove_all();
        _exit(static_cast<int>(error.status()));
    });
}

std::optional<Error> OverrunGuard::interruption() const {
    return limit_->is_overrun() ? std::optional(verdict()) : std::nullopt;
}

Error OverrunGuard::verdict() const {
    if (FileStamp::of(checkpoint_) != first_checkpoint_)
        return {Status::stopped,
                "stopped at the time limit. The same command resumes from " + checkpoint_};
    // A job that cannot get further must not go back into SLURM's queue again and again.
    return {
        limit_->is_imposed() ? Status::failed : Status::stopped,
        "stopped at the time limit, before any step had ended that could be saved. Give the job "
        "more time or more ranks"};
}

}  // namespace shoal::workflow
