#pragma once

#include "io/input/cells.hpp"

namespace shoal {

/// Turns the cells of one table's key column into bytes that are equal where the keys are, in
/// whichever type each table stores them.
class JoinKeys {
public:
    /// `other` is the other table's key column. Throws an `Error` if the two cannot be compared.
    JoinKeys(const Source& source, Index field, const Field& other, const MissingValues& missing);

    /// A run of records, with one for each cell. That of a missing key is empty.
    std::string records_of(const Array& cells, Range rows) const;

    /// Local. The key of one row, for a message.
    std::string text_at(Index row) const;

private:
    const Source& source_;
    Index field_;
    bool compares_text_;
    const MissingValues& missing_;
};

}  // namespace shoal
