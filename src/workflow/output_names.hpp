#pragma once

#include <cstdint>
#include <string>

namespace shoal::workflow {

/// What a command can write. `optional` is HDF5 or nothing, and `text` is CSV or BIF.
enum class Output : std::uint8_t { hdf5, optional, hdf5_or_csv, text, page };

std::string usual_name(Output kind);

/// Refuses a name whose ending promises another format. `writer` is the command or option.
void require_fitting_name(const std::string& path, Output kind, const std::string& writer);

}  // namespace shoal::workflow
