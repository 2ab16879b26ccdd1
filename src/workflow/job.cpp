#include "workflow/job.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <utility>

#include "core/files.hpp"
#include "io/output/result_arrays.hpp"
#include "kernels/simd/targets.hpp"
#include "learn/agreement.hpp"
#include "learn/memory_plan.hpp"
#include "run/resources.hpp"
#include "run/slurm.hpp"
#include "shoal/core/text.hpp"
#include "shoal/run/context.hpp"
#include "table/rows/row_pieces.hpp"
#include "workflow/label_counter.hpp"
#include "workflow/output_choice.hpp"
#include "workflow/result_report.hpp"

namespace shoal::workflow {
namespace {

Log make_log(const Session& session, bool quiet) {
    if (!session.ranks.is_root()) return {};
    if (session.listener)
        return {session.listener, quiet ? Log::Style::quiet : session.listener_style};
    if (quiet) return {session.log, Log::Style::quiet};
    const bool is_terminal = session.log == stderr && errors_reach_terminal();
    return {session.log, is_terminal ? Log::Style::bar : Log::Style::lines};
}

}  // namespace

std::string identity_of(const Result& result) {
    const Result::State& state = result.state();
    return fmt::format("a {} with the hash {:x}", name_of(state.kind),
                       state.memory ? hash_bytes(pack(state.memory->run())) : 0);
}

Job::Job(const Session& session, std::string command, CommonOptions options, Invocation invocation,
         RowShares shares)
    : session_(session),
      command_(std::move(command)),
      options_(std::move(options)),
      invocation_(std::move(invocation)),
      team_(session.ranks, 1),
      log_(make_log(session, options_.quiet)),
      progress_(std::in_place, log_, "", 1),
      files_(session.ranks, options_),
      start_up_bytes_(peak_resident_bytes()),
      result_(std::make_shared<Result::State>(
          Result::State{.ranks = session.ranks, .shares = shares})) {
    require_use_for_outputs(options_, command_);
    const Resources resources = find_resources(session.ranks);
    const Index threads =
        std::clamp<Index>(session.most_threads.value_or(resources.threads), 1, resources.threads);
    team_ = Team(session.ranks, options_.threads.value_or(threads));
    cores_ = resources.cores;
    memory_ = options_.memory.value_or(resources.memory);
    team_.exchange_observer([this](double /*share*/) { log_.show_progress(); });
    team_.set_interruption([this] { return interruption(); });
}

std::optional<Error> Job::interruption() const {
    if (session_.should_abandon && session_.should_abandon())
        return Error(Status::stopped, "interrupted");
    return overrun_guard_ ? overrun_guard_->interruption() : std::nullopt;
}

void Job::require_output(Words inputs, Output kind) {
    if (!inputs.empty()) facts_.set("inputs", listed(inputs, 8));
    const bool fits_in_memory =
        !invocation_.needs_file && kind != Output::text && kind != Output::page;
    if (options_.output.empty() && !options_.dry_run && kind != Output::optional && !fits_in_memory)
        throw input_error(
            fmt::format("name the file to write with -o, such as -o {}", usual_name(kind)));
    files_.watch(inputs);
    inputs.push_back(invocation_.job_file);
    files_.claim_outputs(inputs, log_);
    if (!options_.report.empty()) require_fitting_name(options_.report, Output::page, "--report");
    if (!options_.output.empty()) require_fitting_name(options_.output, kind, command_);
    if (options_.time_limit) set_time_limit(*options_.time_limit);
}

void Job::protect(const std::string& input) {
    if (!options_.output.empty())
        world().on_root([&] { check_output(options_.output, {input}, true, "-o"); });
    files_.watch(Words{input});
}

void Job::set_time_limit(double seconds, TimeLimit::Renewal renewal) {
    time_limit_ = std::make_shared<TimeLimit>(invocation_.start, seconds, std::move(renewal));
    overrun_guard_.emplace(world(), time_limit_, checkpoint_path(), invocation_.may_exit);
}

void Job::adopt_limit_of_slurm() {
    const std::optional<double> left = world().from_root(seconds_left_in_slurm_job);
    if (!left || std::isinf(*left)) return;
    log_.note(fmt::format("the SLURM job ends in {}", format_duration(*left)));
    set_time_limit(seconds_since(invocation_.start) + *left, seconds_left_in_slurm_job);
}

std::unique_ptr<Checkpoints> Job::open_checkpoints(const Table& table,
                                                   std::map<std::string, std::string> identity) {
    if (checkpoint_path().empty()) {
        if (!options_.time_limit) return nullptr;
        throw input_error("--time-limit needs a file to stop into. Give --checkpoint or --output");
    }
    identity["the command"] = command_;
    if (!time_limit_) adopt_limit_of_slurm();
    auto checkpoints = std::make_unique<Checkpoints>(
        table,
        Checkpoints::Settings{.path = checkpoint_path(),
                              .every = *options_.checkpoint_every,
                              .time_limit = time_limit_,
                              .identity = std::move(identity),
                              .should_stop = session_.should_stop,
                              .stop_cause = session_.stop_cause,
                              .verify = [this] { files_.verify_state(); }},
        log_);
    resumed_ = checkpoints->resumed();
    return checkpoints;
}

Index Job::peak_bytes() const {
    return world().combined(peak_resident_bytes(), Communicator::Operation::max);
}

Index Job::start_up_bytes() const {
    return world().combined(start_up_bytes_, Communicator::Operation::max);
}

StoredResult Job::read_result(const Data& operand) {
    if (const Words paths = paths_among({&operand, 1}); !paths.empty()) {
        // As it is read, as a model, and as a summary makes of it; and once more on its way to
        // other ranks.
        const Index copies = world().size() > 1 ? 4 : 3;
        result_bytes_ +=
            copies * world().from_root([&] { return stored_result_bytes(paths.front()); });
        if (result_bytes_ > memory_ && !options_.dry_run)
            throw input_error(
                fmt::format("{} needs {} on a rank, and this job has {}. Raise --memory, or run "
                            "fewer ranks on a node",
                            paths.front(), format_size(result_bytes_), format_size(memory_)));
    }
    return read_operand(world(), operand);
}

std::shared_ptr<LoadedModel> Job::load_model(const Data& operand) {
    // With other ranks beside it, one might find the model kept where another must read it.
    const bool may_keep = operand.result() != nullptr && world().size() == 1;
    if (may_keep && operand.result()->state().loaded_model)
        return operand.result()->state().loaded_model;
    StoredResult stored = read_result(operand);
    const bool keeps = may_keep && LoadedModel::bytes_to_keep(stored) <= memory_ / 2;
    auto loaded = std::make_shared<LoadedModel>(std::move(stored), name_of(operand), keeps);
    if (keeps) operand.result()->state().loaded_model = loaded;
    return loaded;
}

TableOperand Job::table_of(Operands operands) {
    Words warnings;
    TableOperand table(world(), operands, &warnings);
    log_reading({}, warnings);
    return table;
}

void Job::log_reading(const Words& notes, const Words& warnings) {
    for (const std::string& note : notes) log_.note(note);
    for (const std::string& warning : warnings) log_.warn(warning);
}

void Job::announce(Index rows, Index columns, std::optional<Precision> precision,
                   const std::string& table) {
    facts_.set("rows", rows);
    facts_.set("columns", columns);
    log_.note(fmt::format("shoal {} | {} x {} | {} | {}{} x {}{}", version(),
                          counted(world().size(), "rank"), counted(team_.threads(), "thread"),
                          kernels::instruction_set(), table.empty() ? "" : table + " | ",
                          counted(rows, "row"), counted(columns, "column"),
                          precision ? fmt::format(", {} precision", name_of(*precision)) : ""));
    const auto percent = static_cast<Index>(100 * cores_ / static_cast<double>(team_.threads()));
    if (const Index least = world().combined(percent, Communicator::Operation::min); least < 90) {
        log_.warn(
            fmt::format("the cores are oversubscribed: some threads have only {}% of one, and all "
                        "ranks wait for those. "
                        "Use fewer ranks or --threads, or check --cpus-per-task and the binding",
                        least));
    }
}

void Job::end_phase() {
    if (phase_.empty()) return;
    auto entry =
        std::ranges::find(result_->costs.seconds, phase_, &std::pair<std::string, double>::first);
    if (entry == result_->costs.seconds.end())
        entry = result_->costs.seconds.insert(entry, {phase_, 0});
    const auto now = Clock::now();
    entry->second += std::chrono::duration<double>(now - std::exchange(phase_start_, now)).count();
}

void Job::begin_phase(const std::string& name) {
    if (phase_.empty()) phase_start_ = Clock::now();
    end_phase();
    phase_ = name;
}

Record Job::run_record() const {
    Record run = facts_;
    run.set("kind", std::string(name_of(result_->kind)));
    run.set("version", std::string(version()));
    run.set("command", invocation_.command_line);
    run.set("ranks", Index{world().size()});
    run.set("threads", team_.threads());
    run.set("instruction_set", kernels::instruction_set());
    run.set("resumed", resumed_);
    run.set("bytes_sent", world().gather_each(world().bytes_sent()));
    run.set("messages_sent", world().gather_each(world().messages_sent()));
    run.set("peak_bytes", peak_bytes());
    for (const char* phase : {"read", "fit", "write"})
        run.set(fmt::format("seconds/{}", phase), 0.0);
    for (const auto& [phase, seconds] : result_->costs.seconds)
        run.set("seconds/" + phase, seconds);
    return run;
}

ResultSink& Job::begin_result() {
    if (options_.output.empty()) {
        const auto memory = std::make_shared<MemoryResult>(world(), result_->shares);
        result_->memory = memory;
        sink_ = memory;
    } else {
        sink_ =
            std::make_shared<ResultWriter>(world(), options_.output, output_buffer_bytes(memory_));
    }
    return *sink_;
}

void Job::commit(ResultKind kind) {
    end_phase();
    set_kind(kind);
    sink_->write("/run", run_record());
    approve_output();
    sink_->commit();
}

void Job::approve_output() {
    overrun_guard_.reset();
    files_.verify_output();
}

void Job::write_csv(const Table& table, const std::vector<RowMap>& maps, ColumnOrder order) {
    shoal::write_csv(options_.output, table, maps, order, [this] { approve_output(); });
}

void Job::write_text(const std::function<std::string()>& text) {
    std::string whole;
    world().on_root([&] { whole = text(); });
    if (options_.dry_run) return;
    approve_output();
    world().on_root([&] { write_whole_file(options_.output, whole); });
}

void Job::set_kind(ResultKind kind) {
    result_->kind = kind;
    if (kind != ResultKind::plan) set_path(options_.output);
    result_->is_text = !sink_;
}

void Job::set_path(const std::string& path) {
    // A host may change its working directory, and go on using the result.
    result_->path =
        path.empty() || invocation_.needs_file ? path : std::filesystem::absolute(path).string();
}

void Job::adopt(const Data& result, ResultKind kind) {
    result_->kind = kind;
    if (const Words paths = paths_among({&result, 1}); !paths.empty()) {
        set_path(paths.front());
    } else {
        result_->memory = result.result()->state().memory;
        result_->shares = result.result()->state().shares;
    }
}

void Job::write_report(const Summary& summary, const Record& metrics) const {
    const bool is_stored = result_->memory || result_->has_file();
    const StoredResult result =
        is_stored ? result_->stored() : StoredResult{.metrics = metrics, .run = run_record()};
    world().on_root([&] {
        Page page = page_of(result, result_->has_file() ? result_->path : "this run");
        if (!is_stored) page.summary = summary.text();
        check_output(options_.report, {}, options_.force, "--report");
        write_whole_file(options_.report, to_html(page));
    });
}

void Job::write_rows(ResultKind kind, const std::string& group, const Table& table,
                     std::vector<RowMap> maps, const std::function<Record()>& metrics,
                     const std::function<Record()>& sample) {
    begin_phase("write");
    const PassProgress progress(log_, team_, "writing rows");
    if (label_counter_) maps.front() = label_counter_->watching(std::move(maps.front()));
    maps.front() = chosen_outputs(options_, std::move(maps.front()));
    const auto all_metrics = [&] {
        Record all = metrics();
        if (label_counter_) agreement_ = label_counter_->finish(table, log_);
        all.put_group("", agreement_);
        return all;
    };
    if (is_csv_name(options_.output)) {
        write_csv(table, maps, ColumnOrder::by_name);
        all_metrics();
        return set_kind(kind);
    }
    ResultSink& writer = begin_result();
    if (options_.no_rows && group == "/rows") {
        world().agree_on(for_each_piece(table, {maps.front()}, output_buffer_bytes(memory_),
                                        [](const RowPiece&) { return std::optional<Error>(); }));
    } else {
        writer.write_rows(group, table, maps);
        if (sample) writer.write("/sample", sample());
    }
    writer.write("/metrics", all_metrics());
    commit(kind);
}

void Job::finish(Summary summary, Record metrics, Record further) {
    metrics.put_group("", agreement_);
    summarize_agreement(agreement_, summary);
    end_phase();
    overrun_guard_.reset();
    if (result_->path.empty() && !sink_) files_.end_watch();  // a summary is all that it gives
    progress_.reset();
    if (!options_.report.empty() && !options_.dry_run) write_report(summary, metrics);
    if (result_->has_file() && world().is_root()) result_->stamp = FileStamp::of(result_->path);
    result_->costs.peak_bytes = peak_bytes();
    result_->costs.bytes_sent =
        world().combined(world().bytes_sent(), Communicator::Operation::max);
    result_->summary = summary.text();
    result_->warnings = log_.warnings();
    result_->metrics = std::move(metrics);
    result_->at_hand = std::move(further);
    // The program prints on the root, and spares the others what only the root knows.
    if (!invocation_.needs_file) {
        world().broadcast(result_->summary);
        world().broadcast(result_->warnings);
        world().broadcast(result_->metrics);
        world().broadcast(result_->at_hand);
    }
    if (!result_->memory && !result_->has_file())
        result_->at_hand.put_group("metrics", result_->metrics);
}

}  // namespace shoal::workflow
