#pragma once

#include <map>

#include "shoal/parallel/communicator.hpp"
#include "shoal/run/context.hpp"

namespace shoal {

/// Long vectors that many ranks fill a range at a time, such as the arrays of a forest. A range
/// stays with the rank that made it: in memory while it fits, and past that, or at a checkpoint, in
/// the rank's own file in the checkpoint's folder. Serialize the spool as part of its loop's state.
class SpreadSpool {
public:
    /// With no checkpoints there is no place for files, and all stays in memory.
    SpreadSpool(const Context& context, Communicator ranks, Index most_bytes);

    /// Local. Stores `bytes` at the byte offset `first` of a vector. It may throw an `Error`.
    void add(Index vector, Index first, std::span<const std::byte> bytes);

    /// Local. Reads bytes that this rank holds. Throws an `Error` if their file has been damaged.
    void read(Index vector, Index first, std::span<std::byte> bytes) const;
    /// The byte ranges of a vector that this rank holds, in ascending order.
    std::vector<Range> runs(Index vector) const;

    /// Collective. Writes and syncs every chunk, for a checkpoint.
    void prepare_to_save();
    void serialize(Archive& archive) { archive("files", saved_files_); }
    /// Collective. Deals the files of a checkpoint that has been loaded to the present ranks.
    void take_over_files();

private:
    /// In a file, this stands before each chunk's bytes.
    struct Header {
        Index vector = 0;
        Index first = 0;
        Index size = 0;
        std::uint64_t checksum = 0;
    };
    struct SpoolFile {
        Index run = 0;  // which run of the job wrote it: each resume begins new files
        Index rank = 0;
        Index size = 0;
    };
    struct Chunk {
        Header header;
        Bytes bytes;      // empty once they are only in the file
        Index file = -1;  // among `files_`, once it is written
        Index offset = 0;
    };

    static std::uint64_t checksum_of(const Header& header, std::span<const std::byte> bytes);
    std::string path_of(const SpoolFile& file) const;
    void write_new_chunks();
    void list_chunks(const SpoolFile& stored);
    Bytes read_chunk(const Chunk& chunk) const;

    Communicator ranks_;
    std::string folder_;
    Index most_bytes_;
    Index held_bytes_ = 0;
    std::map<std::pair<Index, Index>, Chunk> chunks_;  // by vector and first byte
    std::vector<SpoolFile> files_;    // this rank's; the first is the one that it writes
    std::vector<Index> saved_files_;  // (run, rank, size) of the files of all ranks
};

}  // namespace shoal
