#include "cli/job.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "cli/json.hpp"
#include "cli/result_view.hpp"
#include "core/files.hpp"
#include "io/output/csv_file.hpp"
#include "kernels/simd/targets.hpp"
#include "run/resources.hpp"
#include "run/slurm.hpp"
#include "shoal/core/text.hpp"
#include "shoal/io/input.hpp"
#include "shoal/run/context.hpp"
#include "table/rows/row_pieces.hpp"

namespace shoal::cli {
namespace {

Log make_log(const Communicator& world, bool quiet) {
    if (!world.is_root()) return {};
    if (quiet) return {stderr, Log::Style::quiet};
    return {stderr, errors_reach_terminal() ? Log::Style::bar : Log::Style::lines};
}

}  // namespace

void CommonOptions::describe(OptionList& options) {
    options.text("output", output, "The file to write").called("FILE");
    options.text("report", report, "Also draw the result as a page of plots").called("PAGE.html");
    options.flag("force", force, "Replace the output if it exists. An input is never replaced");
    options.integer("seed", seed, "The key of all random numbers");
    options
        .integer("threads", threads,
                 "For each rank. Default: its share of the cores that it may run on")
        .at_least(1)
        .at_most(1024);
    options.flag("json", json, "Print one JSON object, with the scalar metrics under \"metrics\"");
    options.flag("quiet", quiet, "Log nothing but warnings");
    options.flag("no-rows", no_rows, "Leave /rows and /sample out of the result");
    options.size("memory", memory,
                 "Most memory for each rank beyond its start-up size, such as 512M or 8G. Default: "
                 "what SLURM, the cgroup or the machine allows");
    options.duration("time-limit", time_limit,
                     "Stop with a checkpoint before this time, such as 90s, 10m or 1:30:00. "
                     "Default: the end of the SLURM job");
    options.duration("checkpoint-every", checkpoint_every, "The time between checkpoints");
    options.flag("dry-run", dry_run,
                 "Check options and files, print the memory needed, write nothing");
}

Job::Job(const Communicator& world, CommonOptions options, Origin origin)
    : options_(std::move(options)),
      origin_(std::move(origin)),
      team_(world, 1),
      log_(make_log(world, options_.quiet)) {
    const Resources resources = find_resources(world);
    team_ = Team(world, options_.threads.value_or(resources.threads));
    cores_ = resources.cores;
    memory_ = options_.memory.value_or(resources.memory);
}

void Job::require_output(Words inputs, Output kind) {
    if (!inputs.empty()) facts_.set("inputs", listed(inputs, 8));
    inputs.push_back(origin_.job_file);
    if (!options_.report.empty()) {
        world().on_root([&] {
            check_output(options_.report, inputs, options_.force, "--report");
            if (!options_.output.empty() &&
                std::filesystem::absolute(options_.report).lexically_normal() ==
                    std::filesystem::absolute(options_.output).lexically_normal())
                throw input_error("-o and --report name the same file");
        });
        require_fitting_name(options_.report, Output::page, "--report");
    }
    if (options_.output.empty()) {
        if (options_.dry_run || kind == Output::optional) return;
        throw input_error(
            fmt::format("name the file to write with -o, such as -o {}", usual_name(kind)));
    }
    world().on_root([&] { check_output(options_.output, inputs, options_.force, "-o"); });
    require_fitting_name(options_.output, kind, origin_.command);
}

void Job::protect(const std::string& input) const {
    if (!options_.output.empty())
        world().on_root([&] { check_output(options_.output, {input}, true, "-o"); });
}

std::optional<double> Job::time_limit() {
    if (options_.time_limit) return options_.time_limit;
    const std::optional<double> left = world().from_root(seconds_left_in_slurm_job);
    if (!left) return std::nullopt;
    log_.note(fmt::format("the SLURM job ends in {}", format_duration(*left)));
    return seconds_since(start()) + *left;
}

std::unique_ptr<Checkpoints> Job::open_checkpoints(const Table& table,
                                                   std::map<std::string, std::string> identity) {
    identity["the command"] = origin_.command;
    auto checkpoints = std::make_unique<Checkpoints>(
        table,
        Checkpoints::Settings{checkpoint_path(), *options_.checkpoint_every, time_limit(),
                              origin_.start, std::move(identity)},
        log_);
    resumed_ = checkpoints->resumed();
    return checkpoints;
}

Index Job::peak_bytes() const {
    return world().combined(peak_resident_bytes(), Communicator::Operation::max);
}

Words Job::find_files(const Words& operands) {
    Words warnings;
    Words files = shoal::find_files(world(), operands, &warnings);
    log_reading({}, warnings);
    return files;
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
    auto entry = std::ranges::find(phases_, phase_, &std::pair<std::string, double>::first);
    if (entry == phases_.end()) entry = phases_.insert(entry, {phase_, 0});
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
    run.set("version", std::string(version()));
    run.set("command", origin_.command_line);
    run.set("ranks", Index{world().size()});
    run.set("threads", team_.threads());
    run.set("instruction_set", kernels::instruction_set());
    run.set("resumed", resumed_);
    run.set("bytes_sent", world().gather_each(world().bytes_sent()));
    run.set("messages_sent", world().gather_each(world().messages_sent()));
    run.set("peak_bytes", peak_bytes());
    for (const char* phase : {"read", "fit", "write"})
        run.set(fmt::format("seconds/{}", phase), 0.0);
    for (const auto& [phase, seconds] : phases_) run.set("seconds/" + phase, seconds);
    return run;
}

void Job::commit(ResultWriter& writer) {
    end_phase();
    writer.write("/run", run_record());
    writer.commit();
    result_path_ = options_.output;
}

void Job::write_report(const Summary& summary, const Record& metrics) const {
    const bool is_stored = !result_path_.empty();
    const StoredResult result = is_stored ? read_result(world(), result_path_)
                                          : StoredResult{.metrics = metrics, .run = run_record()};
    world().on_root([&] {
        Page page = page_of(result, is_stored ? result_path_ : "this run");
        if (!is_stored) page.summary = summary.text();
        write_whole_file(options_.report, to_html(page));
    });
}

void Job::write_rows(const std::string& group, const Table& table, const std::vector<RowMap>& maps,
                     const std::function<Record()>& metrics,
                     const std::function<Record()>& sample) {
    begin_phase("write");
    const PassProgress progress(log_, team_, "writing rows");
    if (is_csv_name(options_.output)) {
        write_csv(options_.output, table, maps, ColumnOrder::by_name);
        metrics();
        return;
    }
    ResultWriter writer(world(), options_.output);
    if (options_.no_rows && group == "/rows") {
        world().agree_on(for_each_piece(table, {maps.front()}, ResultWriter::buffer_bytes,
                                        [](const RowPiece&) { return std::optional<Error>(); }));
    } else {
        writer.write_rows(group, table, maps);
        if (sample) writer.write("/sample", sample());
    }
    writer.write("/metrics", metrics());
    commit(writer);
}

void Job::report(const Summary& summary, const Record& metrics, const JsonMember& more) {
    end_phase();
    if (!options_.report.empty() && !options_.dry_run) write_report(summary, metrics);
    const Index peak = peak_bytes();
    const Index sent = world().combined(world().bytes_sent(), Communicator::Operation::max);
    if (!world().is_root()) return;
    if (options_.json) {
        Record facts;
        facts.set("command", origin_.command);
        facts.set("peak_bytes", peak);
        facts.set("most_bytes_sent", sent);
        if (!options_.output.empty() && !options_.dry_run) facts.set("output", options_.output);
        for (const auto& [phase, seconds] : phases_) facts.set("seconds/" + phase, seconds);
        fmt::print("{}\n", json_report(facts, metrics, log_.warnings(), more));
    } else {
        fmt::print("{}", summary.text());
    }
    std::fflush(stdout);
    if (phases_.empty() || options_.dry_run) return;

    double total = 0;
    for (const auto& [phase, seconds] : phases_) total += seconds;
    std::vector<Summary::Cells> rows{{"phase", "time", "share"}};
    for (const auto& [phase, seconds] : phases_) {
        rows.push_back(
            {phase, format_duration(seconds), fmt::format("{:.0f}%", 100 * seconds / total)});
    }
    rows.push_back({"total", format_duration(total)});
    Summary times;
    times.table(rows);
    log_.note(fmt::format("\n{}{}with at most {} on a rank", times.text(),
                          options_.output.empty() ? "" : "wrote " + options_.output + ", ",
                          format_size(peak)));
}

}  // namespace shoal::cli
