#include "run/checkpoints.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "run/checkpoint_file.hpp"
#include "shoal/core/text.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

enum SaveReason : std::uint8_t { save_now = 1, out_of_time = 2, signalled = 4, save_if_last = 8 };

std::string shown_option(const std::string& value) {
    return value.empty() ? "not given" : value;
}

}  // namespace

Index Checkpoints::Shared::save_reasons(bool watches_limit) const {
    Index save_reasons = settings.should_stop && settings.should_stop() ? signalled : 0;
    const double unsaved = seconds_since(last_save);
    if (unsaved >= settings.every) save_reasons |= save_now;

    // A step may turn out too long for the time that is left, and all since the last save is then
    // lost. So a job with a limit saves more often, as long as that costs little.
    const double limit = settings.time_limit ? settings.time_limit->seconds() : HUGE_VAL;
    const double interval = std::min(settings.every, limit / 10);
    if (unsaved >= std::max(interval, 10 * seconds_to_save)) save_reasons |= save_now;
    if (unsaved >= std::max(interval / 10, 10 * seconds_to_save)) save_reasons |= save_if_last;

    if (settings.time_limit && watches_limit) {
        // Leave time to finish this step, take another, hash the data and save.
        const double step = std::max(longest_step, seconds_since(last_step));
        if (settings.time_limit->comes_within(3 * step + std::min(30.0, 0.2 + 0.05 * limit)))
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
        if (!record) remove_orphaned_parts(path_);
        return record;
    });
    if (stored) {
        if (!stored->contains("paths") || !stored->contains("data"))
            throw of_another_build(path_, "its layout is unknown");
        require_same_job(*stored);
        const auto paths = stored->get<std::vector<std::string>>("paths");
        for (std::size_t depth = 0; depth < paths.size(); ++depth)
            waiting_[paths[depth]] = stored->group(fmt::format("loops/{}", depth));
        resumed_ = true;
    }
    outer_source_ = team_.exchange_signal_source(
        [this] { return job_->save_reasons(team_.communicator().is_root()); });
}

Checkpoints::~Checkpoints() {
    team_.exchange_signal_source(std::move(outer_source_));
    if (team_.communicator().is_root()) remove_orphaned_parts(path_);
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
    for (const auto& [key, value] : options.entries()) {
        if (!job_->settings.identity.contains(key))
            throw of_another_build(path_, fmt::format("it has {}, which this build lacks", key));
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
        if (const auto misfit = failure_of([&] { serialize(archive); }))
            throw misfit->kind() == ErrorKind::request ? of_another_build(path_, misfit->what())
                                                       : *misfit;
    }
    loops_.push_back({path, std::move(serialize)});
}

void Checkpoints::attend_to(Index save_reasons, const std::function<void()>& save) {
    job_->longest_step = std::max(job_->longest_step, seconds_since(job_->last_step));
    if (save_reasons != 0) {
        const TimeLimit::Saving saving(job_->settings.time_limit.get());
        data_fingerprint();
        const Clock::time_point began = Clock::now();
        for (const auto& prepare : before_saving_) prepare();
        team_.communicator().on_root([&] {
            if (job_->settings.verify) job_->settings.verify();
            save();
        });
        has_saved_ = true;
        job_->last_save = Clock::now();
        job_->seconds_to_save = seconds_since(began);
    }
    job_->last_step = Clock::now();
    if ((save_reasons & (out_of_time | signalled)) == 0) return;
    throw Error(Status::stopped,
                fmt::format("stopped {}. The same command resumes from {}",
                            (save_reasons & signalled) != 0 ? job_->settings.stop_cause
                                                            : "before the time limit",
                            job_->settings.path));
}

void Checkpoints::step(bool is_last) {
    attend_to(team_.take_signals() & ~Index{is_last ? 0 : save_if_last}, [&] { write(); });
}

void Checkpoints::finish_branch() {
    // Delete the branch's checkpoint only after the task's result has been saved.
    attend_to(
        (team_.take_signals() & ~Index{save_if_last}) | (resumed_ || has_saved_ ? save_now : 0),
        [&] {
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

void remove_orphaned_parts(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::exists(path, ignored)) return;
    std::filesystem::remove(path + Checkpoints::spool_ending, ignored);
    std::filesystem::remove_all(path + Checkpoints::folder_ending, ignored);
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
