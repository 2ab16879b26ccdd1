#include "parallel/task_queue.hpp"

#include "shoal/parallel/mpi.hpp"

namespace shoal {

TaskQueue::TaskQueue(const Communicator& world, Team& group, Index tasks)
    : group_(group),
      leaders_(world.split(group.communicator().is_root() ? 0 : 1)),
      tasks_(tasks),
      next_(leaders_.size()) {
    if (!is_dealer() || leaders_.size() == 1) return;
    group.set_poll([this] {
        if (std::chrono::steady_clock::now() - last_look_ > std::chrono::microseconds(200))
            answer_all_waiting();
    });
}

Index TaskQueue::ask(bool wants_more) {
    leaders_.send(std::as_bytes(std::span(&wants_more, 1)), 0);
    Index task = tasks_;
    if (wants_more) leaders_.receive(std::as_writable_bytes(std::span(&task, 1)), 0);
    return task;
}

void TaskQueue::answer(int leader) {
    bool wants_more = false;
    leaders_.receive(std::as_writable_bytes(std::span(&wants_more, 1)), leader);
    if (!wants_more) {
        ++closed_;
        next_ = tasks_;
        return;
    }
    const Index task = next_++;
    leaders_.send(std::as_bytes(std::span(&task, 1)), leader);
}

void TaskQueue::answer_all_waiting() {
    // A failed MPI_Iprobe may itself have brought a message in, so stop only after two misses.
    for (int misses = 0; misses < 2 && leaders_.size() > 1;) {
        int waiting = 0;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, native(leaders_), &waiting, &status);
        misses += waiting == 0 ? 1 : 0;
        if (waiting != 0) answer(status.MPI_SOURCE);
    }
    last_look_ = std::chrono::steady_clock::now();
}

std::optional<Index> TaskQueue::next() {
    Index task = leaders_.rank();  // a group's first task is its own number
    if (has_begun_ && is_dealer()) {
        answer_all_waiting();
        task = next_++;
    } else if (has_begun_ && group_.communicator().is_root()) {
        task = ask(true);
    }
    has_begun_ = true;
    group_.communicator().broadcast_bytes(std::as_writable_bytes(std::span(&task, 1)));
    return task < tasks_ ? std::optional(task) : std::nullopt;
}

void TaskQueue::close() {
    if (group_.communicator().is_root() && !is_dealer()) ask(false);
    next_ = tasks_;
    while (is_dealer() && closed_ + 1 < leaders_.size()) {
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, native(leaders_), &status);
        answer(status.MPI_SOURCE);
    }
}

}  // namespace shoal
