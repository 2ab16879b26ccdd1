#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shoal/core/record.hpp"

namespace shoal {

/// Which file a path leads to, and in which state. Any write changes it.
struct FileStamp {
    std::uint64_t inode = 0;
    Index size = -1;  ///< -1, if there is no such file
    Index nanoseconds = 0;

    static FileStamp of(const std::string& path);
    bool operator==(const FileStamp&) const = default;
};

/// An open file descriptor. Its errors name the file.
class File {
public:
    static File for_reading(const std::string& path);
    static File for_writing(const std::string& path);
    /// Makes the file for writing. Nothing, if it exists: of several that try, one succeeds.
    static std::optional<File> if_new(const std::string& path);
    /// A new file in $TMPDIR, for writing and reading. It has no name, and so ends when it is
    /// closed.
    static File temporary();
    File(File&& other) noexcept;
    File& operator=(File&&) = delete;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    Index size() const;

    /// Threads may call these at the same time. A file that ends too early is an error.
    void read_at(Index offset, std::span<std::byte> bytes) const;
    void write_at(Index offset, std::span<const std::byte> bytes) const;

    /// Reads `count` bytes from `offset`, or fewer if the file ends first.
    std::string bytes_at(Index offset, Index count) const;

    /// For sequential reading: asks the kernel to prefetch the bytes that lie 16 MiB past `read`.
    void read_ahead(Range read) const;

    /// Claims disk space for the whole file, so that a full disk shows now and not in mid-write.
    void claim_space() const;
    void sync() const;
    /// Sends written bytes on their way to the disk without waiting, so that `sync` has less to do.
    void start_sync(Index offset, Index count) const;

private:
    File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

    std::string path_;
    int descriptor_;
};

/// The name of a file that belongs with `path`: `path` and then `suffix`. A long name is shortened
/// first, so that the result can take further suffixes.
std::string sibling_path(const std::string& path, std::string_view suffix);

/// While this object lives, a signal that ends the program removes the file.
class RemovedOnExit {
public:
    explicit RemovedOnExit(std::string path);
    RemovedOnExit(const RemovedOnExit&) = delete;
    RemovedOnExit& operator=(const RemovedOnExit&) = delete;
    ~RemovedOnExit();

    const std::string& path() const { return path_; }

    /// Safe in a signal handler.
    static void remove_all();

private:
    std::string path_;
};

/// A file that is written atomically. Until `commit` it has a temporary name beside the final one,
/// and it is removed if the object is destroyed or a signal ends the program.
class PendingFile {
public:
    explicit PendingFile(std::string final_path);
    PendingFile(const PendingFile&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;
    ~PendingFile();

    const std::string& path() const { return temporary_.path(); }
    void commit();

    /// Removes the temporary files for this path that killed jobs have left.
    static void remove_leftovers(const std::string& final_path);

private:
    std::string final_path_;
    RemovedOnExit temporary_;
};

/// Writes atomically: the file appears whole or not at all.
void write_whole_file(const std::string& path, std::string_view text);

/// Refuses an output that would replace an input, that exists (unless `force`), or that cannot be
/// made.
void check_output(const std::string& output, const std::vector<std::string>& inputs, bool force,
                  std::string_view option);

}  // namespace shoal
