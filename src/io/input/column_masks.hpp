#pragma once

#include "io/input/selection.hpp"

namespace shoal {

/// Collective. If `path` is a mask, which is a Boolean dataset with an entry for each of the
/// table's own columns, returns the names of those that it marks. Nothing for any other dataset.
std::optional<std::vector<std::string>> columns_in_mask(const Communicator& ranks,
                                                        const OpenSource& open,
                                                        const SourceLayout& table,
                                                        const std::string& path);

}  // namespace shoal
