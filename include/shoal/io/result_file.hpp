#pragma once

#include <memory>
#include <string>

#include "shoal/table/row_map.hpp"

namespace shoal {

class PendingFile;

/// What a result is. A file has its name in `/run/kind`.
enum class ResultKind : std::uint8_t {
    none,
    fit,
    cross_validation,
    prediction,
    description,
    comparison,
    table,  ///< From generate, sample, import or subset
    corpus,
    search,
    explanation,

    // No result file is of these kinds.
    beliefs,  ///< From query
    plan      ///< From a dry run
};

std::string_view name_of(ResultKind kind);

/// Where a result goes: to a file, or into memory. All calls are collective.
class ResultSink {
public:
    ResultSink() = default;
    ResultSink(const ResultSink&) = delete;
    ResultSink& operator=(const ResultSink&) = delete;
    virtual ~ResultSink() = default;

    /// Writes the root's record below `group`, such as "/model". An array that is spread over the
    /// ranks is taken from those that hold it.
    virtual void write(const std::string& group, const Record& record) = 0;

    /// Writes an array below `group` for each output, with an entry for every row of the input.
    virtual void write_rows(const std::string& group, const Table& table,
                            const std::vector<RowMap>& maps) = 0;

    virtual void commit() = 0;
};

/// An HDF5 output, which appears under its name only when it is whole.
///
/// The root lays the file out and writes the small things. The ranks then fill the per-row datasets
/// together, a bounded piece at a time.
class ResultWriter final : public ResultSink {
public:
    /// `piece_bytes` is the memory that `write_rows` takes on a rank, and the same on all.
    ResultWriter(Communicator communicator, std::string path, Index piece_bytes = buffer_bytes);
    ResultWriter(const ResultWriter&) = delete;
    ResultWriter& operator=(const ResultWriter&) = delete;
    ~ResultWriter() override;

    void write(const std::string& group, const Record& record) override;
    void write_rows(const std::string& group, const Table& table,
                    const std::vector<RowMap>& maps) override;
    void commit() override;

    /// The usual `piece_bytes`.
    static constexpr Index buffer_bytes = Index{8} << 20;

private:
    Communicator communicator_;
    std::string path_;
    Index piece_bytes_;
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

    ResultKind kind() const;
    bool has_model() const {
        return kind() == ResultKind::fit || kind() == ResultKind::cross_validation;
    }

    /// Whether it has a per-row array at this path or, if that ends in a slash, any below it.
    bool has_rows(const std::string& path) const;

    /// As text, in the order of `/rows/probability`. Empty unless it predicts classes.
    std::vector<std::string> classes() const;

    void serialize(Archive& archive);
};

/// Collective.
StoredResult read_result(const Communicator& communicator, const std::string& path);

}  // namespace shoal
