#include "run/checkpoints.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "run/checkpoint_file.hpp"
#include "shoal/core/text.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

enum SaveReason : std::uint8_t { save_now = 1, out_of_time = 2, signalled = 4 };

std::string shown_option(const std::string& value) {
    return value.empty() ? "not given" : value;
}

}  // namespace

Index Checkpoints::Shared::save_reasons() const {
    Index save_reasons = settings.should_stop && settings.should_stop() ? signalled : 0;
    if (seconds_since(last_save) >= settings.every) save_reasons |= save_now;
    if (settings.time_limit) {
        // Leave time to finish this step, take another, hash the data and save.
        const double step = std::max(longest_step, seconds_since(last_step));
        const double reserve = 3 * step + std::min(30.0, 0.2 + 0.05 * *settings.time_limit);
        if (seconds_since(settings.job_start) + reserve >= *settings.time_limit)
            save_reasons |= out_of_time;
    }
    return save_reasons;
}

Checkpoints::Checkpoints(const Table& table, Settings settings, Log& log)
    : job_(std::make_shared<Shared>(Shared{std::move(settings), table})),
      team_(table.team()),
      path_(job_->settings.path) {
    load();
    if (resumed_) log.note("resuming from " + path_);
}

Checkpoints::Checkpoints(Checkpoints& parent, Team& team, const std::string& name,
                         std::function<void()> save_finished)
    : job_(parent.job_),
      team_(team),
      path_(parent.folder() + '/' + name),
      parent_(&parent),
      save_finished_(std::move(save_finished)) {
    load();
}

void Checkpoints::load() {
    const std::optional<Record> stored = team_.communicator().from_root([&] {
        std::optional<Record> record = read_checkpoint_file(path_);
        if (!record) remove_parts();  // leftovers of a deleted checkpoint
        return record;
    });
    if (stored) {
        require_same_job(*stored);
        const auto paths = stored->get<std::vector<std::string>>("paths");
        for (std::size_t depth = 0; depth < paths.size(); ++depth)
            waiting_[paths[depth]] = stored->group(fmt::format("loops/{}", depth));
        resumed_ = true;
    }
    outer_source_ = team_.exchange_signal_source([this] { return job_->save_reasons(); });
}

Checkpoints::~Checkpoints() {
    team_.exchange_signal_source(std::move(outer_source_));
    std::error_code ignored;
    if (team_.communicator().is_root() && !std::filesystem::exists(path_, ignored)) remove_parts();
}

void Checkpoints::remove_parts() const {
    std::error_code ignored;
    std::filesystem::remove(spool_path(), ignored);
    std::filesystem::remove_all(folder(), ignored);
}

void Checkpoints::remove() const {
    std::error_code ignored;
    if (team_.communicator().is_root()) std::filesystem::remove(path_, ignored);
}

void Checkpoints::empty_folder() const {
    const Communicator& ranks = team_.communicator();
    std::error_code ignored;
    std::vector<std::string> files;
    if (ranks.is_root()) {
        for (const auto& entry : std::filesystem::directory_iterator(folder(), ignored))
            files.push_back(entry.path());
    }
    files = ranks.gather_lists(std::move(files));
    const Range mine = ranks.share_of(std::ssize(files));
    ranks.agree([&] {
        for (Index i = mine.begin; i < mine.end; ++i) std::filesystem::remove(files[i], ignored);
    });
}

void Checkpoints::require_same_job(const Record& stored) {
    const auto refuse = [&](const std::string& difference) {
        return input_error(
                   fmt::format(
                       "the checkpoint {} belongs to another job: {}. Run that job to finish it, "
                       "or remove the checkpoint to start afresh",
                       path_, difference))
            .as(ErrorKind::checkpoint);
    };
    const Record options = stored.group("identity");
    for (const auto& [key, value] : job_->settings.identity) {
        // An option that the checkpoint lacks belongs to another method, or is newer than it.
        if (!options.contains(key)) continue;
        const auto earlier = options.get<std::string>(key);
        if (earlier == value) continue;
        throw refuse(fmt::format("{} was {} and is now {}", key, shown_option(earlier),
                                 shown_option(value)));
    }
    if (stored.get<std::uint64_t>("data") != data_fingerprint())
        throw refuse("the data, or the options that select from it, have changed");
}

std::uint64_t Checkpoints::data_fingerprint() {
    if (!job_->fingerprint) job_->fingerprint = fingerprint(job_->table);
    return *job_->fingerprint;
}

std::string Checkpoints::open_folder() {
    data_fingerprint();  // collective over all ranks, so a branch could not compute it later
    team_.communicator().on_root([&] {
        std::error_code failure;
        std::filesystem::create_directory(folder(), failure);
        if (failure)
            throw Error(Status::failed,
                        fmt::format("cannot make {}: {}", folder(), failure.message()));
    });
    return folder();
}

Checkpoints::BeforeSaving::BeforeSaving(Checkpoints* checkpoints, std::function<void()> prepare)
    : checkpoints_(checkpoints) {
    if (checkpoints_ != nullptr) checkpoints_->before_saving_.push_back(std::move(prepare));
}

Checkpoints::BeforeSaving::~BeforeSaving() {
    if (checkpoints_ != nullptr) checkpoints_->before_saving_.pop_back();
}

void Checkpoints::enter(const std::string& name, std::function<void(Archive&)> serialize) {
    const std::string path = loops_.empty() ? name : fmt::format("{}/{}", loops_.back().path, name);
    if (const auto saved = waiting_.extract(path)) {
        Archive archive = Archive::loading_from(saved.mapped());
        serialize(archive);
    }
    loops_.push_back({path, std::move(serialize)});
}

void Checkpoints::attend_to(Index save_reasons, const std::function<void()>& save) {
    job_->longest_step = std::max(job_->longest_step, seconds_since(job_->last_step));
    if (save_reasons != 0) {
        data_fingerprint();
        for (const auto& prepare : before_saving_) prepare();
        team_.communicator().on_root(save);
        has_saved_ = true;
        job_->last_save = Clock::now();
    }
    job_->last_step = Clock::now();
    if ((save_reasons & (out_of_time | signalled)) == 0) return;
    throw Error(Status::stopped,
                fmt::format("stopped {}. The same command resumes from {}",
                            (save_reasons & signalled) != 0 ? job_->settings.stop_cause
                                                            : "before the time limit",
                            job_->settings.path));
}

void Checkpoints::step() {
    attend_to(team_.take_signals(), [&] { write(); });
}

void Checkpoints::finish_branch() {
    // Delete the branch's checkpoint only after the task's result has been saved.
    attend_to(team_.take_signals() | (resumed_ || has_saved_ ? save_now : 0), [&] {
        parent_->write();
        save_finished_();
        remove();
    });
}

void Checkpoints::write() const {
    // After the loops have ended, do not replace their last checkpoint with an empty one.
    if (loops_.empty() && (resumed_ || has_saved_)) return;
    if (parent_ != nullptr) {
        parent_->write();
        save_finished_();
    }
    Record record;
    record.set("data", *job_->fingerprint);
    for (const auto& [key, value] : job_->settings.identity) record.set("identity/" + key, value);
    std::vector<std::string> paths;
    for (const RunningLoop& loop : loops_) {
        Record state;
        Archive archive = Archive::saving_to(state);
        loop.serialize(archive);
        record.put_group(fmt::format("loops/{}", paths.size()), state);
        paths.push_back(loop.path);
    }
    record.set("paths", paths);
    write_checkpoint_file(path_, record);
}

std::optional<Record> stored_identity(const Communicator& ranks, const std::string& path) {
    return ranks.from_root([&] {
        const std::optional<Record> record = read_checkpoint_file(path);
        return record ? std::optional(record->group("identity")) : std::nullopt;
    });
}

Error damaged_part(const std::string& path) {
    return input_error(
               fmt::format("{}, which is part of the checkpoint, is lost or damaged. Remove the "
                           "checkpoint to start afresh",
                           path))
        .as(ErrorKind::checkpoint);
}

}  // namespace shoal
