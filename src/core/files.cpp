#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <random>
#include <utility>

#include "shoal/core/error.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> pending_path = nullptr;

fs::path folder_of(const std::string& path) {
    return fs::absolute(path).parent_path();
}

}  // namespace

File File::for_reading(const std::string& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) throw system_error("cannot open " + path, Status::bad_input);
    return {path, descriptor};
}

File File::for_writing(const std::string& path) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) throw system_error("cannot write " + path);
    return {path, descriptor};
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
    if (descriptor_ >= 0) close(descriptor_);
}

Index File::size() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) throw system_error("cannot read " + path_);
    return status.st_size;
}

void File::read_ahead(Range read) const {
    // Linux truncates longer requests, and its own readahead breaks down when several threads read.
    constexpr Index piece = Index{1} << 20;
    constexpr Index lead = 16 * piece;
    for (Index mark = round_up(read.begin, piece); mark < read.end; mark += piece)
        posix_fadvise(descriptor_, mark + lead, piece, POSIX_FADV_WILLNEED);
}

void File::read_at(Index offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        const Index count = pread(descriptor_, bytes.data(), bytes.size(), offset);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) throw system_error("cannot read " + path_, Status::bad_input);
        if (count == 0)
            throw input_error(path_ + " is cut short, or changed while it was read")
                .as(ErrorKind::file);
        offset += count;
        bytes = bytes.subspan(count);
    }
}

std::string File::bytes_at(Index offset, Index count) const {
    std::string bytes(std::clamp<Index>(size() - offset, 0, count), '\0');
    read_at(offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

void File::write_at(Index offset, std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
        const Index count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) throw system_error("cannot write " + path_);
        offset += count;
        bytes = bytes.subspan(count);
    }
}

void File::claim_space() const {
    // Not posix_fallocate, which would write every block where the file system lacks the call.
    if (fallocate(descriptor_, 0, 0, size()) != 0 && (errno == ENOSPC || errno == EDQUOT)) {
        throw system_error("cannot write " + path_);
    }
}

void File::sync() const {
    if (fsync(descriptor_) != 0 && errno != EINVAL) throw system_error("cannot write " + path_);
}

PendingFile::PendingFile(std::string final_path)
    : final_path_(std::move(final_path)),
      path_(fmt::format("{}.{:x}.partial", final_path_,
                        std::random_device()())) {  // a pid is not unique across nodes
    pending_path = path_.c_str();
}

PendingFile::~PendingFile() {
    unlink(path_.c_str());
    pending_path = nullptr;
}

void PendingFile::commit() {
    File::for_writing(path_).sync();
    if (rename(path_.c_str(), final_path_.c_str()) != 0) {
        throw system_error("cannot write " + final_path_);
    }
    // The rename is durable only once the folder is synced. A write-only folder cannot be synced.
    const std::string folder = folder_of(final_path_);
    if (access(folder.c_str(), R_OK) == 0) File::for_reading(folder).sync();
}

void PendingFile::remove_current() {
    if (const char* path = pending_path) unlink(path);
}

void write_whole_file(const std::string& path, std::string_view text) {
    PendingFile file(path);
    File::for_writing(file.path()).write_at(0, std::as_bytes(std::span(text)));
    file.commit();
}

void check_output(const std::string& output, const std::vector<std::string>& inputs, bool force,
                  std::string_view option) {
    std::error_code absent;
    const fs::file_status status = fs::status(output, absent);
    if (fs::exists(status)) {
        for (const std::string& input : inputs) {
            if (!fs::equivalent(input, output, absent)) continue;
            throw input_error(fmt::format(
                "{} is an input, and an input is never overwritten. Give {} another name", output,
                option));
        }
        if (!fs::is_regular_file(status)) {
            throw input_error(
                fmt::format("{} is a folder or a device. Give {} a file name", output, option));
        }
        if (!force) {
            throw input_error(fmt::format("{} exists. Give --force to replace it", output));
        }
    }
    if (access((folder_of(output) / ".").c_str(), W_OK | X_OK) != 0) {
        throw system_error("cannot write " + output, Status::bad_input);
    }
}

}  // namespace shoal
