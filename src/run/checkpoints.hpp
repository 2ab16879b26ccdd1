#pragma once

#include <map>

#include "shoal/run/log.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

/// Decides when a job saves and when it stops, and brings its loops back from an earlier run.
///
/// Tasks that groups of ranks do side by side each get a branch: a checkpoint of their own in a
/// folder beside the job's. A branch saves without the other groups, and whichever group takes its
/// task in a later run goes on from it.
class Checkpoints {
public:
    struct Settings {
        std::string path;
        double every = 600;
        std::optional<double> time_limit;
        Clock::time_point job_start = Clock::now();
        /// The options that shape the result, as text. A checkpoint with others is refused.
        std::map<std::string, std::string> identity;
        /// Asked at each step. If it says yes on any rank, the job saves and stops.
        std::function<bool()> should_stop;
        std::string stop_cause = "on request";  ///< For the message: "stopped by SIGUSR1"
    };

    /// Collective. Loads the checkpoint, if there is one, and checks that it belongs to this job.
    Checkpoints(const Table& table, Settings settings, Log& log);

    /// Collective over `team`. A branch, once `open_folder` has been called. Its root also writes
    /// the parent's file, so the parent's running loops must be the same on all ranks.
    /// `save_finished` stores the tasks that the group has done.
    Checkpoints(Checkpoints& parent, Team& team, const std::string& name,
                std::function<void()> save_finished);

    Checkpoints(const Checkpoints&) = delete;
    Checkpoints& operator=(const Checkpoints&) = delete;
    ~Checkpoints();

    bool resumed() const { return resumed_; }

    /// Call it once the result is safe.
    void remove() const;
    /// Collective, once nothing reads the folder any more. It may hold a file for each rank, which
    /// the root would take long to remove alone.
    void empty_folder() const;

    /// The file in which a `Spool` keeps what belongs to the checkpoint.
    std::string spool_path() const { return path_ + ".parts"; }

    /// Whatever is put here goes with the checkpoint.
    std::string folder() const { return path_ + ".tasks"; }

    /// Collective. Makes that folder, prepares for branches, and returns it.
    std::string open_folder();

    /// Collective. Ends a branch whose task is done and known to `save_finished`. It may save, and
    /// may throw, as a step does.
    void finish_branch();

    /// For the length of a scope, all ranks call `prepare` together before each save. That is when
    /// they put their own parts of the checkpoint on the disk.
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
    void step();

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

        Index save_reasons() const;
    };

    void load();
    void remove_parts() const;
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

/// Collective. The `Settings::identity` of the checkpoint at this path, if there is one.
std::optional<Record> stored_identity(const Communicator& ranks, const std::string& path);

/// For a file beside the checkpoint that is not as it was written.
Error damaged_part(const std::string& path);

}  // namespace shoal
