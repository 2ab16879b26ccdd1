#pragma once

#include <map>

#include "shoal/run/log.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

/// Decides when a job saves and when it stops, and brings its loops back from an earlier run.
class Checkpoints {
public:
    struct Settings {
        std::string path;
        double every = 600;
        std::optional<double> time_limit;
        Clock::time_point job_start = Clock::now();

        /// The options that shape the result, as text. A checkpoint with others is refused.
        std::map<std::string, std::string> identity;
    };

    /// Collective. Loads the checkpoint, if there is one, and checks that it belongs to this job.
    Checkpoints(const Table& table, Settings settings, Log& log);
    Checkpoints(const Checkpoints&) = delete;
    Checkpoints& operator=(const Checkpoints&) = delete;
    ~Checkpoints();

    bool resumed() const { return resumed_; }

    /// Call it once the result is safe.
    void remove() const;

    /// The file in which a `Spool` keeps what belongs to the checkpoint.
    std::string spool_path() const { return settings_.path + ".parts"; }

    // For `Loop`.
    void enter(const std::string& name, std::function<void(Archive&)> serialize);
    void leave() { loops_.pop_back(); }
    void step();

private:
    struct RunningLoop {
        std::string path;
        std::function<void(Archive&)> serialize;
    };

    Index wishes();
    std::uint64_t data_fingerprint();
    void require_same_job(const Record& stored);
    void save();

    const Table& table_;
    Settings settings_;
    std::vector<RunningLoop> loops_;
    std::map<std::string, Record> waiting_;  // saved loops that have not been entered yet
    std::optional<std::uint64_t> fingerprint_;
    bool resumed_ = false;
    Clock::time_point last_save_ = Clock::now();
    Clock::time_point last_step_ = Clock::now();
    double longest_step_ = 0;
};

}  // namespace shoal
