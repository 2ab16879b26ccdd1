#pragma once

#include "shoal/table/row_map.hpp"

// Until the best candidate is known, the test predictions of all must be kept, and they may outgrow
// memory or outlast the job. So they go to files beside the checkpoint. Each rank writes its own,
// so that no two write to one page. A job without
// checkpoints keeps them in the memory of the ranks that made them.

namespace shoal {

/// Where one rank's predictions of one fit lie. Each is its row's number and then its values, all
/// as doubles, in the order of the rows.
struct PredictionRun {
    Index file = -1;
    Index rank = 0;  ///< In its group, which with `file` names the file
    Index offset = 0;
    Index bytes = 0;
    std::uint64_t checksum = 0;
    Range rows;  ///< It has none outside these
};

/// The runs of all ranks that made one fit's predictions.
struct PredictionRuns {
    std::vector<PredictionRun> runs;

    void serialize(Archive& archive);
};

class PredictionWriter {
public:
    PredictionWriter(const std::string& folder, Index file, int rank);

    /// Local. Adds entries to the present run, and may throw an `Error`.
    void add(std::span<const double> values);
    /// Collective. Ends the runs that the ranks have made for a table.
    PredictionRuns finish_runs(const Table& table);

    void sync() const;

private:
    PredictionRun run_;
    std::string path_;
};

/// Collective. Throws an `Error` if a run is not as it was written.
void check_predictions(const Communicator& ranks, const std::string& folder,
                       std::span<const PredictionRun> runs);

/// Collective. A map that gives each row of the table its entry in the first run that has one, or
/// NaN. It reads the files when asked.
RowMap stored_predictions(const Table& table, const std::string& folder,
                          std::span<const PredictionRun> runs, RowOutput output);

/// Collective. The same map from the entries that the ranks hold in memory: a list for each fold,
/// on each rank. They are sent to the ranks that own their rows.
RowMap held_predictions(const Table& table, std::span<const Vector* const> folds, RowOutput output);

}  // namespace shoal
