#pragma once

#include <memory>

#include "shoal/table/schema.hpp"

namespace shoal {

/// A variable of a netCDF file, with the attributes that say what it is.
struct GridVariable {
    std::string name;
    std::string units;
    std::string long_name;
    std::string standard_name;
    std::vector<Index> axes;  ///< Its dimensions but the rows', as places in `Grid::axes`
    Array values;             ///< Of a coordinate only: numbers or text

    void serialize(Archive& archive);
};

/// A dimension, with its coordinate if it has one.
struct GridAxis : GridVariable {
    Index length = 0;

    bool has_numbers() const { return values.size() > 0 && values.type() != Type::text; }
    bool is_latitude() const;
    bool is_longitude() const;

    /// Its coordinate's numbers, or else 0, 1, 2 ...
    Vector places() const;

    /// One entry, for people: "level 500 hPa".
    std::string entry(Index i) const;

    void serialize(Archive& archive);
};

/// The cells that a table's columns stand for, such as a field's latitudes by longitudes. Cells
/// are numbered through one variable in row-major order, and then through the next.
struct Grid {
    static constexpr Index no_cell = -1;

    std::vector<GridAxis> axes;
    std::vector<GridVariable> variables;    ///< Those whose values are the columns
    std::vector<GridVariable> auxiliaries;  ///< Further coordinates, as a curved grid has
    std::vector<Index> cells;               ///< Of each column

    std::string table;                ///< The path of the variable or group in the files
    std::vector<std::string> slices;  ///< Those that have cut it from the files' grid
    std::string time;                 ///< The field with the rows' dates, if there is one

    Shape shape_of(const GridVariable& variable) const;

    /// The numbers of a variable's cells.
    Range cells_of(Index variable) const;

    /// `no_cell` for a column that is none, such as one that was added to the files' own.
    Index cell_of(Index column) const {
        return column >= 0 && column < std::ssize(cells) ? cells[column] : no_cell;
    }

    /// The same grid, for a table of these columns. Null, if none of them is a cell.
    std::shared_ptr<const Grid> with_columns(std::span<const Index> columns) const;

    /// A value for each cell of a variable, from one for each column. The other cells are NaN.
    Vector spread(std::span<const double> by_column, Index variable) const;

    /// The axis or auxiliary coordinate with this name. Null, if there is none.
    const GridVariable* coordinate(const std::string& name) const;

    /// That coordinate's number for each column, and NaN for one that does not lie along it.
    Vector coordinate_of_columns(const GridVariable& coordinate) const;

    /// A cell, for people: "lat 50, lon 10".
    std::string name_of(Index cell) const;

    /// The cell's variable, and its place along each axis of that.
    std::pair<Index, std::vector<Index>> locate(Index cell) const;

    /// Throws an `Error` if what it loads does not fit together.
    void serialize(Archive& archive);
};

/// Stores a grid if there is one.
void serialize_grid(Archive& archive, std::string_view name, std::shared_ptr<const Grid>& grid);

/// The grid of the columns that a step has made: one that has kept its name has kept its cell.
std::shared_ptr<const Grid> grid_after(const Schema& before, const std::vector<Column>& columns);

}  // namespace shoal
