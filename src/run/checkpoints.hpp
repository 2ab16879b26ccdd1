#pragma once

#include <map>

#include "run/time_limit.hpp"
#include "shoal/run/log.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

/// Decides when a job saves and when it stops, and restores its loops from an earlier run.
///
/// When groups of ranks run tasks side by side, each task gets a branch: a checkpoint of its own,
/// in a folder beside the job's checkpoint. A branch saves without waiting for the other groups,
/// and whichever group takes the task in a later run resumes from it.
class Checkpoints {
public:
    static constexpr const char* spool_ending = ".parts";
    static constexpr const char* folder_ending = ".tasks";

    struct Settings {
        std::string path;
        double every = 600;
        std::shared_ptr<TimeLimit> time_limit;  ///< Null, if there is none
        /// The options that affect the result, as text. A checkpoint with other values is refused.
        std::map<std::string, std::string> identity;
        /// Asked at each step. If it says yes on any rank, the job saves and stops.
        std::function<bool()> should_stop;
        std::string stop_cause = "on request";  ///< For the message: "stopped by SIGUSR1"
        /// Called on the rank that is about to write a checkpoint. It throws if that must not be.
        std::function<void()> verify;
    };

    /// Collective. Loads the checkpoint, if there is one, and checks that it belongs to this job.
    Checkpoints(const Table& table, Settings settings, Log& log);

    /// Collective over `team`. Makes a branch of `parent`, whose `open_folder` must have been
    /// called. The team's root also writes the parent's file, so the parent's running loops must be
    /// the same on all ranks. `save_finished` stores the tasks that the group has done.
    Checkpoints(Checkpoints& parent, Team& team, const std::string& name,
                std::function<void()> save_finished);

    Checkpoints(const Checkpoints&) = delete;
    Checkpoints& operator=(const Checkpoints&) = delete;
    ~Checkpoints();

    bool resumed() const { return resumed_; }

    /// Deletes the checkpoint. Call it only once the result has been written.
    void remove() const;
    /// Collective, once nothing reads `folder()` any more. The ranks share the deleting, since
    /// there may be a file for each rank.
    void empty_folder() const;

    /// The file in which a `Spool` keeps what belongs to the checkpoint.
    std::string spool_path() const { return path_ + spool_ending; }

    /// A folder for further files of the checkpoint. It is deleted with the checkpoint.
    std::string folder() const { return path_ + folder_ending; }

    /// Collective. Creates `folder()`, prepares for branches, and returns the folder's path.
    std::string open_folder();

    /// Collective. Ends a branch whose task is done, and whose result `save_finished` can store.
    /// Like `Loop::step`, it may save, and may throw to stop the job.
    void finish_branch();

    /// While this object lives, all ranks call `prepare` together before each save, so that each
    /// can write its own part of the checkpoint.
    class BeforeSaving {
    public:
        /// `checkpoints` may be null.
        BeforeSaving(Checkpoints* checkpoints, std::function<void()> prepare);
        BeforeSaving(const BeforeSaving&) = delete;
        BeforeSaving& operator=(const BeforeSaving&) = delete;
        ~BeforeSaving();

    private:
        Checkpoints* checkpoints_;
    };

    // For `Loop` and `ResumablePass`.
    void enter(const std::string& name, std::function<void(Archive&)> serialize);
    void leave() { loops_.pop_back(); }
    /// After a loop's last step, work of an unknown length follows, so it saves more readily.
    void step(bool is_last = false);

private:
    struct RunningLoop {
        std::string path;
        std::function<void(Archive&)> serialize;
    };

    /// What a job's branches share with it.
    struct Shared {
        Settings settings;
        const Table& table;
        std::optional<std::uint64_t> fingerprint;
        Clock::time_point last_save = Clock::now();
        Clock::time_point last_step = Clock::now();
        double longest_step = 0;
        double seconds_to_save = 0;

        /// Of the ranks of a team, only one need watch the time limit.
        Index save_reasons(bool watches_limit) const;
    };

    void load();
    std::uint64_t data_fingerprint();
    void require_same_job(const Record& stored);
    void write() const;
    void attend_to(Index save_reasons, const std::function<void()>& save);

    std::shared_ptr<Shared> job_;
    Team& team_;
    std::string path_;
    const Checkpoints* parent_ = nullptr;
    std::function<void()> save_finished_;
    Team::SignalSource outer_source_;
    std::vector<RunningLoop> loops_;
    std::vector<std::function<void()>> before_saving_;
    std::map<std::string, Record> waiting_;  // saved loops that have not been entered yet
    bool resumed_ = false;
    bool has_saved_ = false;
};

/// Removes the further files of a checkpoint that does not exist.
void remove_orphaned_parts(const std::string& path);

/// Collective. The `Settings::identity` of the checkpoint at this path, if there is one.
std::optional<Record> stored_identity(const Communicator& ranks, const std::string& path);

/// For a file beside the checkpoint that is not as it was written.
Error damaged_part(const std::string& path);

}  // namespace shoal
