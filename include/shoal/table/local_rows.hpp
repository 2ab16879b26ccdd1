#pragma once

#include <memory>

#include "shoal/table/resident_table.hpp"

namespace shoal {

/// The rows that one rank of a host program happens to hold: any number of them, or none.
/// A category or a class is given as its position among the schema's levels.
struct LocalRows {
    Rows features;
    std::span<const double> target;   ///< One for each row, if the schema has a target
    std::span<const double> weights;  ///< One for each row, if the schema is weighted

    /// Whether a feature may be NaN. Only for a method whose traits say `takes_missing`.
    bool allows_missing = false;
};

/// Collective. A table of all ranks' rows, joined in rank order. It is a copy, dealt as `Partition`
/// wants it, so a fit has the same bits however the rows were split between the ranks. Throws an
/// `Error` if the rows of any rank do not suit the schema.
std::unique_ptr<ResidentTable> table_from_local_rows(Team& team, const Schema& schema,
                                                     const LocalRows& mine);

}  // namespace shoal
