#pragma once

#include "io/hdf5/shard.hpp"
#include "io/hdf5/storage/cut_rows.hpp"

// The grid of a netCDF table: its coordinates, and the part that --slice keeps. Callers hold
// `lock()`.

namespace shoal::h5 {

/// Sets the file's `cuts` and `slices`, before its table is laid out.
void choose_cuts(InputFile& file, const std::string& table, const SourceOptions& options);

/// What the file's cuts keep of a variable. Nothing, if they keep all.
std::optional<Cut> cut_of(const Dataset& dataset);

/// The coordinate along the shard's rows, if it has one and that holds dates.
std::optional<Part> time_part(const Hdf5Shard& shard);

/// The grid of the shard's fields. Null, if they have none.
std::shared_ptr<const Grid> grid_of_fields(const Hdf5Shard& shard);

/// Their names. Empty unless the shard is netCDF.
std::vector<std::string> dimensions_of_first_field(const Hdf5Shard& shard);

/// For the log: "--slice keeps 25 lat by 49 lon".
std::string note_of_slices(const Grid& grid);

}  // namespace shoal::h5
