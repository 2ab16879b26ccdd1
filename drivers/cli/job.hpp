#pragma once

#include "cli/json.hpp"
#include "cli/output_names.hpp"
#include "run/checkpoints.hpp"
#include "shoal/core/options.hpp"
#include "shoal/io/result_file.hpp"
#include "shoal/learn/summary.hpp"
#include "shoal/run/log.hpp"

namespace shoal::cli {

using Words = std::vector<std::string>;

struct CommonOptions {
    std::string output;
    std::string report;
    bool force = false;
    Index seed = 0;
    std::optional<Index> threads;
    bool json = false;
    bool quiet = false;
    bool no_rows = false;
    std::optional<Index> memory;
    std::optional<double> time_limit;
    std::optional<double> checkpoint_every = 600;
    bool dry_run = false;

    void describe(OptionList& options);
};

/// What every command does around its own work: the team, the log, the phases, the closing report.
class Job {
public:
    struct Origin {
        std::string command;
        std::string command_line;
        std::string job_file;
        Clock::time_point start;
    };

    /// Collective, like the functions below.
    Job(const Communicator& world, CommonOptions options, Origin origin);

    const CommonOptions& options() const { return options_; }
    const std::string& command() const { return origin_.command; }
    const Communicator& world() const { return team_.communicator(); }
    Team& team() { return team_; }
    Log& log() { return log_; }
    Index memory() const { return memory_; }
    Clock::time_point start() const { return origin_.start; }

    /// Makes sure, before any work, that the output can be written and would replace nothing.
    void require_output(Words inputs, Output kind = Output::hdf5);

    /// Refuses an output that would replace this further input.
    void protect(const std::string& input) const;

    std::string checkpoint_path() const { return options_.output + ".checkpoint"; }

    /// Loads the job's checkpoint, if there is one. `identity` has what shapes the result, besides
    /// the command and the table.
    std::unique_ptr<Checkpoints> open_checkpoints(const Table& table,
                                                  std::map<std::string, std::string> identity);

    /// The most memory that any rank has held so far.
    Index peak_bytes() const;

    /// Logs the header line, and warns if the ranks have too few cores.
    void announce(Index rows, Index columns, std::optional<Precision> precision,
                  const std::string& table = {});

    /// Keeps a fact about the input in `/run`.
    void remember(std::string_view name, const std::string& value) { facts_.set(name, value); }

    /// Logs what a reader has decided, and what it has left out.
    void log_reading(const Words& notes, const Words& warnings);

    /// Collective. The files that the operands stand for, with a warning of what a folder has
    /// beside them.
    Words find_files(const Words& operands);

    /// Ends the phase under way, and starts another. Phases of one name add up.
    void begin_phase(const std::string& name);

    /// Writes the whole output of a command that has only rows to give: as CSV if its name says so.
    /// `metrics` is called once the maps have seen all rows.
    void write_rows(const std::string& group, const Table& table, const std::vector<RowMap>& maps,
                    const std::function<Record()>& metrics,
                    const std::function<Record()>& sample = {});

    /// Adds `/run`, and gives the file its name.
    void commit(ResultWriter& writer);

    /// Names the result that --report draws, if it is not the job's own.
    void describe_result(std::string path) { result_path_ = std::move(path); }

    /// Prints the summary, or the metrics as JSON, and the time per phase. Writes any --report.
    void report(const Summary& summary, const Record& metrics, const JsonMember& more = {});

private:
    void end_phase();
    /// --time-limit, or else the end of the SLURM job, in seconds from the start.
    std::optional<double> time_limit();
    Record run_record() const;
    void write_report(const Summary& summary, const Record& metrics) const;

    CommonOptions options_;
    Origin origin_;
    Team team_;
    Log log_;
    double cores_ = 1;
    Index memory_ = 0;
    bool resumed_ = false;
    std::vector<std::pair<std::string, double>> phases_;
    Record facts_;  // on the input, for /run
    std::string result_path_;
    std::string phase_;
    Clock::time_point phase_start_;
};

}  // namespace shoal::cli
