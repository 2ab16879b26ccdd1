#pragma once

#include "shoal/table/row_map.hpp"

// Until the best candidate is known, the test predictions of all must be kept, and they may outgrow
// memory or outlast the job. So they go to files beside the checkpoint: one for each group of
// ranks.

namespace shoal {

/// Where one fit's predictions lie. Each is its row's number and then its values, all as doubles,
/// in the order of the rows.
struct PredictionRun {
    Index file = -1;
    Index offset = 0;
    Index bytes = 0;
    std::uint64_t checksum = 0;

    void serialize(Archive& archive);
};

class PredictionWriter {
public:
    PredictionWriter(const std::string& folder, Index file);

    // Collective. A run has so many values from this rank, which then come a piece at a time.
    void begin_run(const Communicator& ranks, Index values);
    /// Returns this rank's failure, to be agreed on later.
    std::optional<Error> add(const Communicator& ranks, Vector values);
    /// Only the root's is whole.
    const PredictionRun& run() const { return run_; }

    /// On the root.
    void sync() const;

private:
    std::string path_;
    PredictionRun run_;
    Index next_offset_ = 0;  // of this rank's values
};

/// Collective. Throws an `Error` if a run is not as it was written.
void check_predictions(const Communicator& ranks, const std::string& folder,
                       std::span<const PredictionRun> runs);

/// Collective. A map that gives each row of the table its entry in the first run that has one, or
/// NaN. It reads the files when asked.
RowMap stored_predictions(const Table& table, const std::string& folder,
                          std::span<const PredictionRun> runs, RowOutput output);

}  // namespace shoal
