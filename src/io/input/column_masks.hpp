#pragma once

#include "io/input/selection.hpp"

namespace shoal {

/// Collective. If `path` is a mask, returns the names of the table's columns that it marks. Nothing
/// for any other dataset. A mask is a Boolean dataset with an entry for each of the table's own
/// columns, or along some axes of its grid. `format` is the one that the table was opened with.
std::optional<std::vector<std::string>> columns_in_mask(const Communicator& ranks,
                                                        const OpenSource& open,
                                                        const FormatOptions& format,
                                                        const SourceLayout& table,
                                                        const std::string& path);

}  // namespace shoal
