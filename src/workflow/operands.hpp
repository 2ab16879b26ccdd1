#pragma once

#include "io/source/open_source.hpp"
#include "shoal/workflow/data.hpp"

// What the `Data` of a call stand for. Everything here is collective.

namespace shoal::workflow {

using Words = std::vector<std::string>;

/// Each has one path, one result or one table in memory.
using Operands = std::span<const Data>;

/// The path or other word that an operand is. Throws an `Error` if it is in memory.
std::string word_of(const Data& operand);

/// The paths among the operands, and those of results that lie in files.
Words paths_among(Operands operands);

/// How messages name it.
std::string name_of(const Data& operand);

/// A result, wherever it lies.
StoredResult read_operand(const Communicator& ranks, const Data& operand);

/// Operands that together are one table: files, a result, or rows in memory.
class TableOperand {
public:
    /// A result in memory is copied to a temporary file on each rank, since only the readers of
    /// files know all the forms that a result's table can have. `warnings` are those of
    /// `find_files`.
    TableOperand(const Communicator& ranks, Operands operands, Words* warnings = nullptr);

    /// Empty for rows in memory.
    const Words& files() const { return files_; }
    const LocalTable* rows_in_memory() const { return rows_; }

    /// The columns beside a table in memory. A copy of the table takes them along.
    Words columns_beside() const;

    std::unique_ptr<Source> open(Team& team, const FormatOptions& format,
                                 ColumnRequests columns = {}) const;

    /// Nothing, unless it is a file that shoal has written.
    std::optional<StoredResult> as_result(const Communicator& ranks) const;

private:
    class TemporaryFolder;

    Words files_;
    const LocalTable* rows_ = nullptr;
    std::shared_ptr<const TemporaryFolder> folder_;
};

}  // namespace shoal::workflow
