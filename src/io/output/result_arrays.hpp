#pragma once

#include <optional>

#include "shoal/core/array.hpp"

// Single arrays of a result file, for one rank by itself. Paths have no leading slash.

namespace shoal {

/// Whether the array at this path has an entry for each row of a table.
bool is_per_row(const std::string& path);

std::vector<std::string> paths_in_result(const std::string& file);

/// Nothing, if the file has no such array.
std::optional<Shape> shape_in_result(const std::string& file, const std::string& path);

/// The memory of what `read_result` gives. 0, if the file is no result.
Index stored_result_bytes(const std::string& file);

/// The array whole, or some rows of it.
Array read_from_result(const std::string& file, const std::string& path, std::optional<Range> rows);

}  // namespace shoal
