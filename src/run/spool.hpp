#pragma once

#include "shoal/parallel/communicator.hpp"
#include "shoal/run/context.hpp"

namespace shoal {

/// A list of the results of finished tasks, such as boosting's trees. Every rank appends the same
/// entries. They stay in memory while they fit. Past that, and at a checkpoint, the root appends
/// the new ones to a file beside the checkpoint, so none is written twice. Serialize the spool as
/// part of its loop's state.
class Spool {
public:
    /// With no checkpoints there is no place for a file, and all stays in memory.
    Spool(const Context& context, Communicator communicator, Index most_bytes);

    Index size() const { return std::ssize(entries_); }

    /// Collective.
    void append(Bytes bytes);

    /// The answer is the same on every rank.
    bool is_in_memory(Index i) const { return !entries_[i].bytes.empty(); }

    /// Local. Throws an `Error` if the file has been damaged.
    Bytes read(Index i) const;

    void serialize(Archive& archive);

private:
    struct Entry {
        Index offset;
        Index size;
        std::uint64_t checksum;
        Bytes bytes;  // empty once they are only in the file
    };

    void write_new_entries();

    Communicator communicator_;
    std::string path_;
    Index most_bytes_;
    Index held_bytes_ = 0;
    Index written_ = 0;
    std::vector<Entry> entries_;
};

}  // namespace shoal
