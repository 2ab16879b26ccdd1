#pragma once

#include "shoal/table/grid.hpp"

namespace shoal {

/// Maps over a grid, as the variables of a netCDF file: one for each of the grid's own.
struct NetcdfMaps {
    std::string name;  ///< Where the grid has several variables, each adds its own: mean_z
    const Grid& grid;
    const Matrix& values;         ///< A row for each map, and a column for each of the grid's
    std::vector<GridAxis> outer;  ///< The axes along which the maps follow each other
    std::string remark;           ///< Ends their long names: " after center by month"
    bool has_units = false;       ///< Whether they are in the units of the grid's variables
};

bool is_netcdf_name(const std::string& path);

/// Writes a new netCDF-4 file that follows the CF conventions, on this rank alone. A cell that is
/// no column is NaN. `name` stands for the file in errors. Returns the variables' names.
std::vector<std::string> write_netcdf(const std::string& path, const std::string& name,
                                      const NetcdfMaps& maps);

}  // namespace shoal
