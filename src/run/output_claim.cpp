#include "run/output_claim.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "run/process_identity.hpp"
#include "shoal/core/text.hpp"
#include "shoal/parallel/communicator.hpp"

namespace shoal {
namespace {

/// A busy file system may delay a few beats.
constexpr Index silent_beats_of_the_dead = 10;
constexpr Index looks_per_beat = 20;

/// The first two lines of a claim's file: a mark, and the holder.
constexpr std::string_view claim_mark = "shoal is writing the file beside this one\n";

/// Opening a file makes NFS ask the server for its present state.
std::optional<std::string> claim_at(const std::string& path) {
    std::optional<std::string> text;
    failure_of([&] { text = File::for_reading(path).bytes_at(0, 1024); });
    return text;
}

std::string holder_in(const std::string& claim) {
    const std::vector<std::string> lines = split(claim, '\n');
    return lines.size() > 2 ? lines[1] : "";
}

}  // namespace

OutputClaim::OutputClaim(std::string output, Log& log, std::chrono::milliseconds beat)
    : output_(std::move(output)),
      path_(sibling_path(output_, ".lock")),
      beat_(beat),
      holder_(ProcessIdentity::of_this_process().text()) {
    while (!file_) {
        if (std::optional<File> made = File::if_new(path_)) {
            file_.emplace(std::move(*made));
        } else {
            outwait_holder(log);
        }
    }
    removal_.emplace(path_);
    const auto failure = failure_of([&] {
        write_count();
        PendingFile::remove_leftovers(output_);
        heart_.emplace(beat_, [this] { failure_of([this] { write_count(); }); });
    });
    if (!failure) return;
    unlink(path_.c_str());
    throw Error(*failure);
}

OutputClaim::~OutputClaim() {
    heart_.reset();
    file_.reset();  // NFS would keep an open file under another name
    if (is_held()) unlink(path_.c_str());
}

void OutputClaim::write_count() {
    const std::string text = fmt::format("{}{}\n{}\n", claim_mark, holder_, count_);
    file_->write_at(0, std::as_bytes(std::span(text)));
    // The first can wait, which spares a short job the delay.
    if (count_++ > 0) file_->sync();
}

bool OutputClaim::is_held() const {
    return holder_in(claim_at(path_).value_or("")) == holder_;
}

void OutputClaim::verify() const {
    if (is_held()) return;
    throw Error(
        ErrorKind::file, Status::failed,
        fmt::format("{} is no longer this job's to write: {} was removed, or another job took "
                    "it over while this one was suspended",
                    output_, path_));
}

void OutputClaim::outwait_holder(Log& log) const {
    const std::optional<std::string> first = claim_at(path_);
    if (!first && access(path_.c_str(), F_OK) != 0 && unlink(path_.c_str()) != 0)
        return;  // it has just gone
    if (first && !first->starts_with(claim_mark.substr(0, first->size())))
        throw input_error(fmt::format(
            "{} is in the way, and is not shoal's. Move it, or give -o another name", path_));
    const std::optional<ProcessIdentity> holder =
        ProcessIdentity::parse(holder_in(first.value_or("")));
    const auto refusal = [&] {
        return input_error(fmt::format(
            "another job is writing {}{}. Wait for it or end it, or give -o another name", output_,
            holder ? ": " + holder->description() : ""));
    };
    for (Index look = 0; look < silent_beats_of_the_dead * looks_per_beat; ++look) {
        const std::optional<bool> is_running = holder ? holder->is_running() : std::nullopt;
        if (is_running == false) break;
        // The ranks of a job that has just been killed may take a moment to end.
        if (is_running == true && look == looks_per_beat) throw refusal();
        if (look == looks_per_beat)
            log.note(fmt::format("waiting to see whether the job that left {} still runs", path_));
        std::this_thread::sleep_for(beat_ / looks_per_beat);
        const std::optional<std::string> now = claim_at(path_);
        if (now == first) continue;
        if (!now || holder_in(*now) != holder_in(first.value_or(""))) return;
        if (!is_running) throw refusal();
    }
    // If two jobs take over at once, the one whose file is removed learns of it in `verify`.
    if (holder_in(claim_at(path_).value_or("")) == holder_in(first.value_or("")) &&
        unlink(path_.c_str()) != 0 && errno != ENOENT)
        throw system_error(fmt::format("cannot remove {}, which a killed job has left", path_),
                           Status::bad_input);
}

}  // namespace shoal
