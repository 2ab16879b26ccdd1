#include "run/checkpoints.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "core/text.hpp"
#include "run/checkpoint_file.hpp"
#include "run/signals.hpp"
#include "table/statistics.hpp"

namespace shoal {
namespace {

enum Wish : std::uint8_t { save_now = 1, out_of_time = 2, signalled = 4 };

std::string shown_option(const std::string& value) {
    return value.empty() ? "not given" : value;
}

}  // namespace

Checkpoints::Checkpoints(const Table& table, Settings settings, Log& log)
    : table_(table), settings_(std::move(settings)) {
    const std::optional<Record> stored =
        table.communicator().from_root([&] { return read_checkpoint_file(settings_.path); });
    if (stored) {
        require_same_job(*stored);
        const auto paths = stored->get<std::vector<std::string>>("paths");
        for (std::size_t depth = 0; depth < paths.size(); ++depth) {
            waiting_[paths[depth]] = stored->group(fmt::format("loops/{}", depth));
        }
        resumed_ = true;
        log.note("resuming from " + settings_.path);
    }
    table.team().set_signal_source([this] { return wishes(); });
}

Checkpoints::~Checkpoints() {
    table_.team().set_signal_source({});
    std::error_code ignored;
    if (table_.communicator().is_root() && !std::filesystem::exists(settings_.path, ignored))
        std::filesystem::remove(spool_path(), ignored);
}

void Checkpoints::require_same_job(const Record& stored) {
    const auto refuse = [&](const std::string& difference) {
        return input_error(
            fmt::format("the checkpoint {} belongs to another job: {}. Run that job to finish it, "
                        "or remove the "
                        "checkpoint to start afresh",
                        settings_.path, difference));
    };
    const Record options = stored.group("identity");
    for (const auto& [key, value] : settings_.identity) {
        // An option that the checkpoint lacks belongs to another method, or is newer than it.
        if (!options.contains(key)) continue;
        const auto earlier = options.get<std::string>(key);
        if (earlier == value) continue;
        throw refuse(fmt::format("{} was {} and is now {}", key, shown_option(earlier),
                                 shown_option(value)));
    }
    if (stored.get<std::uint64_t>("data") != data_fingerprint()) {
        throw refuse("the data, or the options that select from it, have changed");
    }
}

std::uint64_t Checkpoints::data_fingerprint() {
    if (!fingerprint_) fingerprint_ = fingerprint(table_);
    return *fingerprint_;
}

Index Checkpoints::wishes() {
    Index wishes = stop_was_signalled() ? signalled : 0;
    if (seconds_since(last_save_) >= settings_.every) wishes |= save_now;
    if (settings_.time_limit) {
        // Going on means finishing this step, taking another, hashing the data and saving.
        const double step = std::max(longest_step_, seconds_since(last_step_));
        const double reserve = 3 * step + std::min(30.0, 0.2 + 0.05 * *settings_.time_limit);
        if (seconds_since(settings_.job_start) + reserve >= *settings_.time_limit)
            wishes |= out_of_time;
    }
    return wishes;
}

void Checkpoints::enter(const std::string& name, std::function<void(Archive&)> serialize) {
    const std::string path = loops_.empty() ? name : fmt::format("{}/{}", loops_.back().path, name);
    if (const auto saved = waiting_.extract(path)) {
        Archive archive = Archive::loading_from(saved.mapped());
        serialize(archive);
    }
    loops_.push_back({path, std::move(serialize)});
}

void Checkpoints::step() {
    const Index agreed = table_.team().take_signals();
    longest_step_ = std::max(longest_step_, seconds_since(last_step_));
    if (agreed != 0) save();
    last_step_ = Clock::now();
    if ((agreed & (out_of_time | signalled)) == 0) return;
    throw Error(Status::stopped,
                fmt::format("stopped {}. The same command resumes from {}",
                            (agreed & signalled) != 0 ? "by SIGUSR1" : "before the time limit",
                            settings_.path));
}

void Checkpoints::save() {
    const std::uint64_t data = data_fingerprint();
    table_.communicator().on_root([&] {
        Record record;
        record.set("data", data);
        for (const auto& [key, value] : settings_.identity) record.set("identity/" + key, value);
        std::vector<std::string> paths;
        for (const RunningLoop& loop : loops_) {
            Record state;
            Archive archive = Archive::saving_to(state);
            loop.serialize(archive);
            record.put_group(fmt::format("loops/{}", paths.size()), state);
            paths.push_back(loop.path);
        }
        record.set("paths", paths);
        write_checkpoint_file(settings_.path, record);
    });
    last_save_ = Clock::now();
}

void Checkpoints::remove() const {
    std::error_code ignored;
    if (table_.communicator().is_root()) std::filesystem::remove(settings_.path, ignored);
}

}  // namespace shoal
