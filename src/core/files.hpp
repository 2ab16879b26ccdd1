#pragma once

#include <span>
#include <string>
#include <vector>

#include "shoal/core/record.hpp"

namespace shoal {

/// An open file descriptor. Its errors name the file.
class File {
public:
    static File for_reading(const std::string& path);
    static File for_writing(const std::string& path);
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

private:
    File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

    std::string path_;
    int descriptor_;
};

/// A file that is written atomically. Until `commit` it has a temporary name beside the final one,
/// and it is removed if the object is destroyed or a signal ends the program.
class PendingFile {
public:
    explicit PendingFile(std::string final_path);
    PendingFile(const PendingFile&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;
    ~PendingFile();

    const std::string& path() const { return path_; }
    void commit();

    /// Removes the temporary file that is being written, if any. Safe in a signal handler.
    static void remove_current();

private:
    std::string final_path_;
    std::string path_;
};

/// Writes atomically: the file appears whole or not at all.
void write_whole_file(const std::string& path, std::string_view text);

/// Refuses an output that would replace an input, that exists (unless `force`), or that cannot be
/// made.
void check_output(const std::string& output, const std::vector<std::string>& inputs, bool force,
                  std::string_view option);

}  // namespace shoal
