#pragma once

#include "io/hdf5/shard.hpp"

// netCDF-4's data model and the CF conventions, on top of HDF5. Callers hold `lock()`.

namespace shoal::h5 {

/// The path of the dimension along each axis. Empty outside netCDF.
std::vector<std::string> dimensions_of(const Dataset& dataset);

/// The length of a variable's first dimension. If that is unlimited, it is the length of the
/// longest variable along it, and the others lack their last values.
Index records_along(const Dataset& dataset);

/// Gives a part so many rows, of which those that it did not have are missing.
void pad_with_gaps(Part& part, Index rows);

/// Whether the dataset is a netCDF `char` variable, whose last axis holds the letters of a text.
bool spells_texts(const Dataset& dataset);

/// The variables that only describe this one's cells: its bounds and its auxiliary coordinates.
std::vector<std::string> describing_variables(const InputFile& file, const std::string& path);

/// A variable's dimensions other than `row_dimension`, and the coordinates along them.
std::vector<Coordinate> grid_of(const Dataset& dataset, const std::string& row_dimension);

}  // namespace shoal::h5
