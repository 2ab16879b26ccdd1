#pragma once

#include <chrono>

#include "shoal/parallel/team.hpp"

namespace shoal {

/// Hands the numbers 0, 1, 2 ... to groups of ranks as they become free. The world's root works
/// like any rank, and answers between two of its team's tasks. That needs no thread and no
/// one-sided communication, which some networks lack.
class TaskQueue {
public:
    /// Collective over the world, whose root is in group 0.
    TaskQueue(const Communicator& world, Team& group, Index tasks);
    TaskQueue(const TaskQueue&) = delete;
    TaskQueue& operator=(const TaskQueue&) = delete;
    ~TaskQueue() { group_.set_poll({}); }

    /// Collective over the group. Nothing when all tasks are taken.
    std::optional<Index> next();

    /// Every rank calls it once its group takes no more, whatever the cause. From then on no group
    /// gets another task.
    void close();

private:
    bool is_dealer() const { return group_.communicator().is_root() && leaders_.is_root(); }
    Index ask(bool wants_more);
    void answer(int leader);
    void answer_all_waiting();

    Team& group_;
    Communicator leaders_;  // the groups' roots
    Index tasks_;
    bool has_begun_ = false;
    // The dealer's.
    Index next_;
    Index closed_ = 0;
    std::chrono::steady_clock::time_point last_look_;
};

}  // namespace shoal
