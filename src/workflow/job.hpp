#pragma once

#include "io/output/csv_file.hpp"
#include "run/checkpoints.hpp"
#include "shoal/learn/summary.hpp"
#include "shoal/workflow/call.hpp"
#include "workflow/job_files.hpp"
#include "workflow/operands.hpp"
#include "workflow/output_names.hpp"
#include "workflow/overrun_guard.hpp"
#include "workflow/result_state.hpp"

namespace shoal::workflow {

class LabelCounter;

/// A text that is the same for a result on all ranks, and differs between any two results.
std::string identity_of(const Result& result);

/// What every command does around its own work: the team, the log, the phases and the result.
class Job {
public:
    /// Collective, like the functions below.
    Job(const Session& session, std::string command, CommonOptions options, Invocation invocation,
        RowShares shares);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

    const CommonOptions& options() const { return options_; }
    const Communicator& world() const { return team_.communicator(); }
    Team& team() { return team_; }
    Log& log() { return log_; }
    JobFiles& files() { return files_; }
    Index memory() const { return memory_; }

    /// Makes sure, before any work, that the output can be written and would replace nothing.
    /// From then on it is this job's, and the inputs must not change.
    void require_output(Words inputs, Output kind = Output::hdf5);

    /// Refuses an output that would replace this further input.
    void protect(const std::string& input);

    /// Whether a result is kept at all. The program only prints, if it has no optional output.
    bool keeps_result() const { return !options_.output.empty() || !invocation_.needs_file; }

    std::string checkpoint_path() const { return files_.checkpoint_path(); }

    /// Loads the job's checkpoint, if there is one. `identity` has what shapes the result, besides
    /// the command and the table. Null, if the job has no path for a checkpoint.
    std::unique_ptr<Checkpoints> open_checkpoints(const Table& table,
                                                  std::map<std::string, std::string> identity);

    /// The most memory that any rank has held so far.
    Index peak_bytes() const;

    /// The same at the start of the job.
    Index start_up_bytes() const;

    /// Logs the header line, and warns if the ranks have too few cores.
    void announce(Index rows, Index columns, std::optional<Precision> precision,
                  const std::string& table = {});

    /// Keeps a fact about the input in `/run`.
    void remember(std::string_view name, const std::string& value) { facts_.set(name, value); }
    void remember(std::string_view name, Index value) { facts_.set(name, value); }

    /// Logs what a reader has decided, and what it has left out.
    void log_reading(const Words& notes, const Words& warnings);

    /// A result, all but its rows. Throws an `Error`, before it reads, if that does not fit in
    /// memory. `result_bytes` is what the results that were read take, with their copies.
    StoredResult read_result(const Data& operand);
    Index result_bytes() const { return result_bytes_; }

    /// The same with its model. A `Result` keeps that for the next call, if memory allows.
    std::shared_ptr<LoadedModel> load_model(const Data& operand);

    /// The table that the operands stand for, with a warning of what a folder has beside it.
    TableOperand table_of(Operands operands);

    /// Ends the phase under way, and starts another. Phases of one name add up.
    void begin_phase(const std::string& name);

    /// Null unless the rows' clusters are to be compared with labels. `write_rows` does that, and
    /// adds what it finds to the metrics and the summary.
    LabelCounter* label_counter() const { return label_counter_.get(); }
    void set_label_counter(std::shared_ptr<LabelCounter> labels) {
        label_counter_ = std::move(labels);
    }

    /// Writes the whole output of a command that has only rows to give: as CSV if its name says so.
    /// `--outputs` chooses among the first map's. `metrics` is called once the maps have seen all
    /// rows.
    void write_rows(ResultKind kind, const std::string& group, const Table& table,
                    std::vector<RowMap> maps, const std::function<Record()>& metrics,
                    const std::function<Record()>& sample = {});

    /// For an output that is text. `text` is called on the root alone.
    void write_csv(const Table& table, const std::vector<RowMap>& maps, ColumnOrder order);
    void write_text(const std::function<std::string()>& text);

    /// Begins the result, in the output file or else in memory.
    ResultSink& begin_result();

    /// Adds `/run`, and gives the file its name.
    void commit(ResultKind kind);

    /// For a command that has written its output itself, or has none to write.
    void set_kind(ResultKind kind);

    /// For a command that gives an earlier result again.
    void adopt(const Data& result, ResultKind kind);

    /// Ends the job, and writes any --report. `further` are arrays for the caller that go in no
    /// file.
    void finish(Summary summary, Record metrics, Record further = {});

    Result result() const { return Result(result_); }

private:
    std::optional<Error> interruption() const;
    void set_path(const std::string& path);
    void end_phase();
    void set_time_limit(double seconds, TimeLimit::Renewal renewal = {});
    void adopt_limit_of_slurm();
    /// The last checks before the output gets its name. The time limit ends no job after them.
    void approve_output();
    Record run_record() const;
    void write_report(const Summary& summary, const Record& metrics) const;

    Session session_;
    std::string command_;
    CommonOptions options_;
    Invocation invocation_;
    Team team_;
    Log log_;
    std::optional<Progress>
        progress_;  // around all other, so that any long pass shows a sign of life
    JobFiles files_;
    std::shared_ptr<TimeLimit> time_limit_;
    std::optional<OverrunGuard> overrun_guard_;
    double cores_ = 1;
    Index memory_ = 0;
    Index result_bytes_ = 0;
    Index start_up_bytes_;
    bool resumed_ = false;
    Record facts_;  // on the input, for /run
    std::shared_ptr<LabelCounter> label_counter_;
    Record agreement_;  // with those labels, as `write_rows` has found it
    std::string phase_;
    Clock::time_point phase_start_;
    std::shared_ptr<ResultSink> sink_;
    std::shared_ptr<Result::State> result_;
};

}  // namespace shoal::workflow
