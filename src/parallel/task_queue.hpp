#pragma once

#include <chrono>

#include "shoal/parallel/team.hpp"

namespace shoal {

/// Hands the task numbers 0, 1, 2 ... to groups of ranks as they become free. The world's root is
/// the dealer: it works like any rank, and answers requests from its team's poll. That needs no
/// extra thread, and no one-sided communication, which some networks lack.
class TaskQueue {
public:
    /// Collective over the world, whose root is in group 0.
    TaskQueue(const Communicator& world, Team& group, Index tasks);
    TaskQueue(const TaskQueue&) = delete;
    TaskQueue& operator=(const TaskQueue&) = delete;
    ~TaskQueue() { group_.set_poll({}); }

    /// Collective over the group. Nothing when all tasks are taken.
    std::optional<Index> next();

    /// Every rank must call this when its group stops taking tasks, for any reason. Once the dealer
    /// hears of it, no group gets another task.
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
    // Used only on the dealer.
    Index next_;
    Index closed_ = 0;
    std::chrono::steady_clock::time_point last_look_;
};

}  // namespace shoal
