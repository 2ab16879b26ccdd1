#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

/// How a rank's memory is spent. No choice here changes a bit of the result.
struct MemoryPlan {
    Index working = 0;  ///< The method, and the buffers for reading and writing
    Index table = 0;    ///< The fullest rank's rows
    bool resident = false;
    bool streams_again = false;  ///< Whether the table is read more than once, for want of room
    Index spare = 0;   ///< What is left for optional caches. Negative if the job does not fit.
    Index caches = 0;  ///< How much of `spare` those caches take
    std::string_view advice;

    Index total() const { return working + (resident ? table : 0) + caches; }
};

/// What a job needs, on any number of ranks.
struct MemoryDemand {
    std::function<Footprint(const Table&)> footprint;
    Index reader_bytes = 0;
    bool writes_rows = false;

    /// Local. Keeps the table in memory if it fits and is read more than once, and otherwise
    /// streams it.
    MemoryPlan on_ranks(const Table& table, int ranks, Index budget) const;

    /// Local. Roughly the fewest ranks whose plan passes `test`, or nothing if no count does.
    std::optional<int> fewest_ranks(const Table& table, Index budget,
                                    const std::function<bool(const MemoryPlan&)>& test) const;

    /// Collective. The plan for the table's own ranks. Throws an `Error` that says what it would
    /// take, if the job does not fit even with the table streamed.
    MemoryPlan plan(const Table& table, Index budget) const;
};

/// The refusal of work that turns out not to fit. It is no fault of the options, so it ends a
/// cross-validation, whose choice would otherwise depend on the memory.
inline Error lack_of_memory(const std::string& message) {
    return {ErrorKind::system, Status::bad_input, message};
}

/// What a job with this much memory takes for the rows that it is writing.
Index output_buffer_bytes(Index budget);

/// The memory of the partials of one reduction over the table, each of `size` numbers.
Index reduction_bytes(const Table& table, Index size);

}  // namespace shoal
