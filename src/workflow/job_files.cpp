#include "workflow/job_files.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "run/checkpoints.hpp"

namespace shoal::workflow {
namespace {

bool is_same_path(const std::string& a, const std::string& b) {
    return !a.empty() && !b.empty() &&
           std::filesystem::absolute(a).lexically_normal() ==
               std::filesystem::absolute(b).lexically_normal();
}

}  // namespace

std::string JobFiles::checkpoint_path() const {
    if (!options_.checkpoint.empty() || options_.output.empty()) return options_.checkpoint;
    return sibling_path(options_.output, ".checkpoint");
}

void JobFiles::claim_outputs(const std::vector<std::string>& inputs, Log& log) {
    const auto check_all = [&] {
        if (!options_.checkpoint.empty())
            check_output(options_.checkpoint, inputs, true, "--checkpoint");
        if (!options_.report.empty())
            check_output(options_.report, inputs, options_.force, "--report");
        if (!options_.output.empty()) check_output(options_.output, inputs, options_.force, "-o");
    };
    ranks_.on_root([&] {
        check_all();
        if (is_same_path(options_.output, options_.checkpoint))
            throw input_error("-o and --checkpoint name the same file");
        if (is_same_path(options_.output, options_.report))
            throw input_error("-o and --report name the same file");
        if (is_same_path(options_.checkpoint, options_.report))
            throw input_error("--checkpoint and --report name the same file");
        if (options_.dry_run) return;
        for (const std::string& path : {options_.output, options_.checkpoint, options_.report}) {
            if (!path.empty()) claims_.emplace_back(path, log);
        }
        check_all();  // a job that held one may have finished meanwhile
        if (checkpoint_path().empty()) return;
        PendingFile::remove_leftovers(checkpoint_path());
        remove_orphaned_parts(checkpoint_path());
    });
}

void JobFiles::watch(const std::vector<std::string>& inputs) {
    if (options_.dry_run || !ranks_.is_root()) return;
    for (const std::string& path : inputs) stamps_.emplace(path, FileStamp::of(path));
}

void JobFiles::watch(const SourceLayout& layout) {
    if (!layout.linked_files.empty()) {
        ranks_.on_root([&] {
            for (const auto& [path, option] : {std::pair(options_.output, "-o"),
                                               {options_.report, "--report"},
                                               {options_.checkpoint, "--checkpoint"}}) {
                if (!path.empty()) check_output(path, layout.linked_files, true, option);
            }
        });
    }
    watch(layout.linked_files);
    for (const std::string& path : layout.growing_files) stamps_.erase(path);
}

void JobFiles::end_watch() {
    ranks_.on_root([&] { verify_inputs(); });
    stamps_.clear();
}

void JobFiles::verify_inputs() const {
    for (const auto& [path, stamp] : stamps_) {
        if (FileStamp::of(path) == stamp) continue;
        throw Error(
            ErrorKind::file, Status::failed,
            fmt::format("{} has changed while this job read it, so a result would be of neither "
                        "version. Run the job again once the file is at rest",
                        path));
    }
}

void JobFiles::verify_state() const {
    verify_inputs();
    for (const OutputClaim& claim : claims_) claim.verify();
}

void JobFiles::verify_output() const {
    ranks_.on_root([&] {
        verify_state();
        if (options_.force || options_.output.empty() ||
            FileStamp::of(options_.output) == FileStamp())
            return;
        throw Error(
            ErrorKind::file, Status::failed,
            fmt::format(
                "{} has appeared while this job ran. Move it, or give --force to replace it",
                options_.output));
    });
}

}  // namespace shoal::workflow
