#pragma once

#include <cstring>
#include <deque>

#include "core/files.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal {

/// Bytes that are appended and read back. They stay in memory up to a limit, and the rest go to a
/// temporary file, which has no name and so cannot outlive the process.
class Spill {
public:
    explicit Spill(Index memory) : memory_(memory / segment_bytes * segment_bytes) {}

    /// Returns where they are.
    Range append(std::string_view bytes);

    /// Threads may call this at the same time.
    std::string read(Range place) const;

    Index bytes_in_memory() const { return std::min(size_, memory_); }
    Index bytes_on_disk() const { return size_ - bytes_in_memory(); }

private:
    static constexpr Index segment_bytes = Index{1} << 18;

    Index memory_;
    Index size_ = 0;
    std::deque<Buffer<char>> segments_;
    std::optional<File> file_;
};

// A run of records is a string in which each follows its length.

template <class T>
void append_value(std::string& bytes, T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

template <class T>
T take_value(std::string_view& bytes) {
    T value;
    std::memcpy(&value, bytes.data(), sizeof(T));
    bytes.remove_prefix(sizeof(T));
    return value;
}

inline void append_record(std::string& run, std::string_view record) {
    append_value(run, static_cast<std::uint32_t>(record.size()));
    run += record;
}

inline std::string_view take_record(std::string_view& run) {
    const auto size = take_value<std::uint32_t>(run);
    const std::string_view record = run.substr(0, size);
    run.remove_prefix(size);
    return record;
}

/// Records that are written to a `Spill` a chunk at a time, and then read once in the same order.
class RecordQueue {
public:
    RecordQueue(Spill& spill, Index chunk_bytes) : spill_(spill), chunk_bytes_(chunk_bytes) {}

    void push(std::string_view record);
    /// Ends the writing.
    void close();

    /// Of the records that have not been popped.
    Index size() const { return size_; }

    /// The record lasts until the next call.
    std::string_view pop();

private:
    Spill& spill_;
    Index chunk_bytes_;
    Index size_ = 0;
    std::vector<Range> chunks_;
    std::size_t next_chunk_ = 0;
    std::string chunk_;  // the one that is being written or read
    std::size_t read_ = 0;
};

}  // namespace shoal
