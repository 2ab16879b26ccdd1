#pragma once

#include <string>
#include <vector>

#include "shoal/core/sparse_rows.hpp"

namespace shoal {

/// A view of one or more columns of one type in the caller's memory.
struct ColumnsView {
    const void* values = nullptr;  ///< For `Type::text`, these are `std::string`s
    Type type = Type::f64;
    Index rows = 0;
    Index columns = 1;

    /// The distances between neighbouring rows and columns, in values.
    Index row_stride = 1;
    Index column_stride = 1;

    /// One for each column. With none, they are x0, x1 and so on.
    std::vector<std::string> names;

    /// Whether they lie beside the table, as /y does beside /X in a file. They are then features
    /// only if the option `columns` names them.
    bool are_beside = false;
};

/// The rows that one rank holds of a table: any number of them, or none. The table is the rows of
/// all ranks, in rank order. A missing value is NaN or an empty text.
struct LocalTable {
    const SparseRows* sparse = nullptr;  ///< If it is set, it has the first columns
    std::vector<ColumnsView> parts;
};

}  // namespace shoal
