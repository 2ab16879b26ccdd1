#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <random>
#include <utility>

#include "shoal/core/error.hpp"
#include "shoal/core/random.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;

// A signal handler can take no lock, so the list has a fixed size. A job uses three places.
std::array<std::atomic<const char*>, 16> paths_to_remove;

constexpr std::string_view pending_ending = ".partial";

fs::path folder_of(const std::string& path) {
    return fs::absolute(path).parent_path();
}

}  // namespace

FileStamp FileStamp::of(const std::string& path) {
    // NFS would otherwise answer from what it learned up to a minute ago.
    struct statx status {};
    if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0)
        return {};
    if (!S_ISREG(status.stx_mode)) return {status.stx_ino, 0};
    return {status.stx_ino, static_cast<Index>(status.stx_size),
            status.stx_mtime.tv_sec * 1'000'000'000 + status.stx_mtime.tv_nsec};
}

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

std::optional<File> File::if_new(const std::string& path) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) return File(path, descriptor);
    if (errno == EEXIST) return std::nullopt;
    throw system_error("cannot write " + path);
}

File File::temporary() {
    const char* const variable = std::getenv("TMPDIR");
    const std::string folder = variable != nullptr && *variable != '\0' ? variable : "/tmp";
    const std::string name =
        fmt::format("a temporary file in {} (TMPDIR names the folder)", folder);
    std::string path = folder + "/shoal-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) throw system_error("cannot make " + name);
    unlink(path.c_str());
    return {name, descriptor};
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

void File::start_sync(Index offset, Index count) const {
    // Only a hint: `sync` reports any failure.
    sync_file_range(descriptor_, offset, count, SYNC_FILE_RANGE_WRITE);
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

std::string sibling_path(const std::string& path, std::string_view suffix) {
    constexpr std::size_t room_for_more = 6;
    const std::string name = fs::path(path).filename();
    if (name.size() + suffix.size() + room_for_more <= NAME_MAX) return path + std::string(suffix);
    std::size_t kept = 128;
    while ((name[kept] & 0xc0) == 0x80 && kept > 0) --kept;  // not within a character
    return fmt::format("{}-{:x}{}", path.substr(0, path.size() - name.size() + kept),
                       hash_bytes(std::as_bytes(std::span(name))), suffix);
}

RemovedOnExit::RemovedOnExit(std::string path) : path_(std::move(path)) {
    for (std::atomic<const char*>& place : paths_to_remove) {
        if (const char* free = nullptr; place.compare_exchange_strong(free, path_.c_str())) break;
    }
}

RemovedOnExit::~RemovedOnExit() {
    for (std::atomic<const char*>& place : paths_to_remove) {
        if (place == path_.c_str()) place = nullptr;
    }
}

void RemovedOnExit::remove_all() {
    for (const std::atomic<const char*>& place : paths_to_remove) {
        if (const char* path = place) unlink(path);
    }
}

// The name is random, since a pid is not unique across nodes.
PendingFile::PendingFile(std::string final_path)
    : final_path_(std::move(final_path)),
      temporary_(sibling_path(final_path_,
                              fmt::format(".{:08x}{}", std::random_device()(), pending_ending))) {}

PendingFile::~PendingFile() {
    unlink(path().c_str());
}

void PendingFile::commit() {
    File::for_writing(path()).sync();
    if (rename(path().c_str(), final_path_.c_str()) != 0) {
        throw system_error("cannot write " + final_path_);
    }
    // The rename is durable only once the folder is synced. A write-only folder cannot be synced.
    const std::string folder = folder_of(final_path_);
    if (access(folder.c_str(), R_OK) == 0) File::for_reading(folder).sync();
}

void PendingFile::remove_leftovers(const std::string& final_path) {
    const fs::path model = sibling_path(final_path, fmt::format(".00000000{}", pending_ending));
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder_of(final_path), ignored)) {
        const fs::path stem = entry.path().stem();
        const std::string number = stem.extension();
        if (entry.path().extension() == pending_ending && stem.stem() == model.stem().stem() &&
            number.size() > 6 &&
            number.find_first_not_of("0123456789abcdef", 1) == std::string::npos)
            fs::remove(entry.path(), ignored);
    }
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
    if (absent == std::errc::filename_too_long)
        throw input_error(fmt::format("cannot write {}: {}", output, absent.message()));
    if (access((folder_of(output) / ".").c_str(), W_OK | X_OK) != 0) {
        throw system_error("cannot write " + output, Status::bad_input);
    }
}

}  // namespace shoal
