#pragma once

#include <optional>
#include <string>

#include "shoal/core/error.hpp"
#include "shoal/core/record.hpp"

namespace shoal {

/// Replaces the file in one step: a kill or a full disk leaves the earlier one as it was.
void write_checkpoint_file(const std::string& path, const Record& record);

/// Nothing if there is no such file, and an `Error` if it is damaged.
std::optional<Record> read_checkpoint_file(const std::string& path);

/// For a checkpoint that is whole, but that this build cannot use. `sign` says how that shows.
Error of_another_build(const std::string& path, const std::string& sign);

}  // namespace shoal
