#pragma once

#include <functional>

#include "io/input/join/spill.hpp"
#include "shoal/parallel/team.hpp"

namespace shoal {

/// This rank's share of one side of a join, in blocks that threads may make at the same time.
struct JoinSide {
    Range blocks;
    Index block_bytes;  ///< An estimate

    /// A run of records. On the left, a row gives its key, which is empty if it has none. On the
    /// right, a row with a key gives `right_record`.
    std::function<std::string(Index block)> records_of;
};

/// Appends the record of a row on the right to a run. `values` must not be empty.
void append_right_record(std::string& run, Index row, std::string_view key,
                         std::string_view values);

struct JoinOutcome {
    /// Of the keys that repeat on the right, the one that does so first: its first two rows.
    std::optional<std::pair<Index, Index>> repeat;
    Index bytes_on_disk = 0;  ///< On this rank
};

/// Collective. A left outer join of two tables that need not fit in the ranks' memory. It calls
/// `emit` for each of this rank's left rows in order, with its partner's values or with none.
/// Nothing is emitted if a key repeats. It uses about half of `memory`, and disk beyond that.
///
/// This is Grace's hash join. A key's hash gives the rank that owns it, and one of as many buckets
/// as it takes for a bucket to fit in memory. The right rows travel to their owners. Then, a bucket
/// at a time, each rank asks the owners for its left keys. The answers come in the rows' order, so
/// the buckets need only be interleaved again, and nothing is sorted.
JoinOutcome hash_join(const Team& team, const JoinSide& left, const JoinSide& right, Index memory,
                      const std::function<void(std::string_view values)>& emit);

/// Collective. `Communicator::exchange` for runs of records.
std::vector<Bytes> exchange_runs(const Communicator& ranks, std::vector<std::string> runs);

inline std::string_view as_run(const Bytes& message) {
    return {reinterpret_cast<const char*>(message.data()), message.size()};
}

}  // namespace shoal
