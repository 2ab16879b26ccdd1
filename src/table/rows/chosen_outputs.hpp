#pragma once

#include "shoal/table/row_map.hpp"

namespace shoal {

/// The same map with only the outputs that `names` lists, in the map's order. Of the others, the
/// optional ones are not computed, and the rest are held only until their block is done.
RowMap with_outputs(RowMap map, std::span<const std::string> names);

}  // namespace shoal
