#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shoal/core/types.hpp"

namespace shoal {

/// The formats that tables are read from.
enum class FileKind : std::uint8_t { hdf5, parquet, fits, text };

/// "HDF5", "Parquet", "FITS" or "text".
std::string_view name_of(FileKind kind);

/// Local. Goes by the file's first bytes, and looks inside gzip. For a file in any other format it
/// throws an `Error` that names the format.
FileKind kind_of_file(const std::string& path);

constexpr Index sniffed_bytes = 4096;

/// Throws an `Error` that names the format unless the file is text. `start` is its first
/// `sniffed_bytes`, unpacked.
void require_text_file(const std::string& path, std::string_view start);

/// ".csv" for both a.CSV and a.csv.gz.
std::string ending_of(const std::string& path);

/// The format that a file name's extension implies, if it is a usual one for a table.
std::optional<FileKind> kind_by_name(const std::string& path);

/// Local. Whether the file is HDF5. Throws as `kind_of_file` does.
inline bool is_hdf5(const std::string& path) {
    return kind_of_file(path) == FileKind::hdf5;
}

}  // namespace shoal
