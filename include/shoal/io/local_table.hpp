#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "shoal/core/sparse_rows.hpp"

namespace shoal {

/// A view of one or more columns of one type in the caller's memory.
struct ColumnsView {
    /// What the values stand for.
    enum class Kind : std::uint8_t {
        plain,
        boolean,  ///< 0 is false, and 1 is true
        date,     ///< 64-bit counts of ticks since 1970-01-01 UTC, or `no_date`
        category  ///< Signed positions in `levels`. A negative one is missing
    };
    static constexpr Index no_date = std::numeric_limits<Index>::min();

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

    Kind kind = Kind::plain;
    Index ticks_per_second = 1;           ///< Of dates. It divides a billion
    std::span<const std::string> levels;  ///< Of a category. Each rank may have its own
};

/// A view of compressed sparse rows (CSR) in the caller's memory. A row's entries may come in any
/// order, and those of one column add up.
struct SparseView {
    Index columns = 0;
    std::span<const Index> starts;  ///< Of each row's entries, and then their end
    std::span<const std::int32_t> indices;
    const void* values = nullptr;  ///< One for each index
    Type type = Type::f64;

    static SparseView of(const SparseRows& rows) {
        return {rows.columns, rows.starts, rows.indices, rows.values.data()};
    }
    Index rows() const { return std::ssize(starts) - 1; }
};

/// The rows that one rank holds of a table: any number of them, or none. The table is the rows of
/// all ranks, in rank order. A missing value is NaN or an empty text.
struct LocalTable {
    std::optional<SparseView> sparse;  ///< If it is set, it has the first columns
    std::vector<ColumnsView> parts;

    /// For a table that is one array: the axes of a row, such as a map's latitudes by longitudes.
    /// Empty, if a row has only one axis.
    Shape row_shape;
};

}  // namespace shoal
