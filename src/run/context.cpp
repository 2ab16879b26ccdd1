#include "shoal/run/context.hpp"

#include "run/checkpoints.hpp"

namespace shoal {

Loop::Loop(Context& context, const std::string& name, std::function<void(Archive&)> serialize,
           Index rounds, Progress::Length length)
    : checkpoints_(context.checkpoints), rounds_(rounds) {
    if (checkpoints_ != nullptr) {
        checkpoints_->enter(name, [this, state = std::move(serialize)](Archive& archive) {
            archive("rounds_done", rounds_done_);
            state(archive);
        });
    }
    // A loop of one round, such as a single restart, has nothing to show.
    progress_.emplace(context.log, rounds > 1 ? name : "", rounds, length, rounds_done_);
}

Loop::~Loop() {
    if (checkpoints_ != nullptr) checkpoints_->leave();
}

void Loop::step(Index rounds_done, std::string detail) {
    rounds_done_ = rounds_done;
    progress_->update(static_cast<double>(rounds_done), std::move(detail));
    if (checkpoints_ != nullptr) checkpoints_->step(rounds_done >= rounds_);
}

PassProgress::PassProgress(Log& log, Team& team, std::string label)
    : team_(team),
      progress_(log, std::move(label), 1),
      outer_(team.exchange_observer([this](double share) { progress_.update(share); })) {}

PassProgress::~PassProgress() {
    team_.exchange_observer(std::move(outer_));
}

}  // namespace shoal
