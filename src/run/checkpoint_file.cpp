#include "run/checkpoint_file.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "core/files.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/random.hpp"

namespace shoal {
namespace {

/// Stands before the packed record. Boost allocates whatever length it reads, so the size and the
/// checksum are checked before it sees a byte.
struct FileHeader {
    std::array<char, 16> magic{"shoal checkpnt\n"};
    std::uint64_t version = 2;  // 2 added per-rank parts, and level encoding in trees
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
};

constexpr Index header_bytes = sizeof(FileHeader);

}  // namespace

void write_checkpoint_file(const std::string& path, const Record& record) {
    const Bytes bytes = pack_record(record);
    const FileHeader header{.size = bytes.size(), .checksum = hash_bytes(bytes)};
    PendingFile pending(path);
    const File file = File::for_writing(pending.path());
    file.write_at(0, std::as_bytes(std::span(&header, 1)));
    file.write_at(header_bytes, bytes);
    pending.commit();
}

std::optional<Record> read_checkpoint_file(const std::string& path) {
    std::error_code absent;
    if (!std::filesystem::exists(path, absent)) return std::nullopt;
    const auto refuse = [&](std::string_view cause) {
        return input_error(
                   fmt::format("the checkpoint {} {}. Remove it to start afresh", path, cause))
            .as(ErrorKind::checkpoint);
    };
    const File file = File::for_reading(path);
    FileHeader header;
    if (file.size() < header_bytes) throw refuse("is damaged: it is cut short");
    file.read_at(0, std::as_writable_bytes(std::span(&header, 1)));
    if (header.magic != FileHeader().magic) throw refuse("is damaged, or is some other file");
    if (header.version > FileHeader().version)
        throw of_another_build(
            path, fmt::format("its format has version {}, and this build reads up to {}",
                              header.version, FileHeader().version));
    if (header.size != static_cast<std::uint64_t>(file.size() - header_bytes)) {
        throw refuse("is damaged: its size is wrong");
    }
    Bytes bytes(header.size);
    file.read_at(header_bytes, bytes);
    if (hash_bytes(bytes) != header.checksum) throw refuse("is damaged: its checksum is wrong");
    try {
        return unpack_record(bytes);
    } catch (const std::exception&) {  // the checksum is right, so these bytes were meant
        throw of_another_build(path, "its layout is unknown");
    }
}

Error of_another_build(const std::string& path, const std::string& sign) {
    return input_error(
               fmt::format(
                   "the checkpoint {} is from another build of shoal: {}. Finish the job with "
                   "that build, or remove the checkpoint to start afresh",
                   path, sign))
        .as(ErrorKind::checkpoint);
}

}  // namespace shoal
