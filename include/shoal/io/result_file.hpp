#pragma once

#include <memory>
#include <string>

#include "shoal/table/row_map.hpp"

namespace shoal {

class PendingFile;

/// An HDF5 output, which appears under its name only when it is whole. All calls are collective.
///
/// The root lays the file out and writes the small things. The ranks then fill the per-row datasets
/// together through MPI-IO, a bounded piece at a time.
class ResultWriter {
public:
    ResultWriter(Communicator communicator, std::string path);
    ResultWriter(const ResultWriter&) = delete;
    ResultWriter& operator=(const ResultWriter&) = delete;
    ~ResultWriter();

    /// Writes the root's record below `group`, such as "/model". An array that is spread over the
    /// ranks is written by those that hold it.
    void write(const std::string& group, const Record& record);

    /// Writes a dataset below `group` for each output, with an entry for every row of the input.
    void write_rows(const std::string& group, const Table& table, const std::vector<RowMap>& maps);

    void commit();

    /// The memory that `write_rows` takes on a rank.
    static constexpr Index buffer_bytes = Index{8} << 20;

private:
    Communicator communicator_;
    std::string path_;
    std::string temporary_path_;
    std::unique_ptr<PendingFile> pending_;  // on the root
};

/// All of a result file but its rows.
struct StoredResult {
    Record model;
    Record metrics;
    Record run;
    Record sample;
    std::vector<std::string> row_outputs;  ///< As "/rows/scores (150 x 2)"

    /// As text, in the order of `/rows/probability`. Empty unless it predicts classes.
    std::vector<std::string> classes() const;

    void serialize(Archive& archive);
};

/// Collective.
StoredResult read_result(const Communicator& communicator, const std::string& path);

}  // namespace shoal
