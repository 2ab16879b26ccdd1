#pragma once

#include <functional>

#include "shoal/core/random.hpp"
#include "shoal/parallel/team.hpp"
#include "shoal/run/log.hpp"

namespace shoal {

class Checkpoints;

/// What a method may use besides its table. The table brings the ranks and threads.
struct Context {
    Log& log;
    Random random{0};

    /// Bytes on each rank for caches that save time and change no result, such as pruning bounds.
    Index spare_memory = Index{1} << 62;

    /// Null: the job neither stops nor resumes.
    Checkpoints* checkpoints = nullptr;

    /// Whether a large model, such as a forest, may stay spread over the ranks that made it. Only
    /// collective calls can then use it: `Model::predictor_for`, and `ResultWriter::write`.
    bool spreads_model = false;

    /// Whether the ranks are known to have the same options, seed and memory. A `Learner` checks
    /// that otherwise, since ranks that differ would wait for each other for ever.
    bool is_agreed = false;

    /// Whether the model will only predict, as a fold's does. The method may then leave out what
    /// merely describes its fit, such as standard errors. Set only if its traits ask for it.
    bool only_predicts = false;
};

/// The loop of an iterative method: it shows progress, and can be stopped and resumed.
///
///     State state;                                  // small, with a serialize()
///     Loop loop(context, "iteration", state, most); // a checkpoint overwrites `state` here
///     while (!state.done) {
///         ...
///         loop.step(state.iteration);               // may save all running loops, and may throw
///     }
///
/// Loops nest. A checkpoint holds the root's state of every running loop, so an outer state must
/// not change while an inner loop runs. Per-row state is not saved: rebuild it from the model, and
/// the job resumes on any number of ranks.
class Loop {
public:
    template <class State>
    Loop(Context& context, const std::string& name, State& state, Index rounds,
         Progress::Length length = Progress::Length::exact)
        : Loop(
              context, name, [&state](Archive& archive) { archive("state", state); }, rounds,
              length) {}
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

    /// Collective, but free of messages if a reduction has run since the last step. Throws an
    /// `Error` with `Status::stopped` after saving, if it is time to stop.
    void step(Index rounds_done, std::string detail = "");

    /// For a loop that ends before its `rounds`: says that the next `step` is the last. A finished
    /// fit is then saved before its result is written.
    void mark_last() { rounds_ = 0; }

private:
    Loop(Context& context, const std::string& name, std::function<void(Archive&)> serialize,
         Index rounds, Progress::Length length);

    Checkpoints* checkpoints_;
    Index rounds_;
    Index rounds_done_ = 0;
    std::optional<Progress> progress_;
};

/// Collective. For work that cannot be stopped half-way: a resumed job gets its result back.
template <class Work>
auto in_one_step(Context& context, const std::string& name, Work work) {
    std::optional<decltype(work())> result;
    Loop loop(context, name, result, 1);
    if (!result) {
        result = work();
        loop.step(1);
    }
    return std::move(*result);
}

/// Shows how far the passes over a table have come, for the length of a scope.
class PassProgress {
public:
    PassProgress(Log& log, Team& team, std::string label);
    PassProgress(const PassProgress&) = delete;
    PassProgress& operator=(const PassProgress&) = delete;
    ~PassProgress();

private:
    Team& team_;
    Progress progress_;
    Team::Observer outer_;
};

}  // namespace shoal
