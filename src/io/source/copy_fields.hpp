#pragma once

#include "io/source/source.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

enum class Padding : std::uint8_t { always, unless_wasteful };

/// Collective. A map that copies `fields` from the source for all rows, each to an output of its
/// name and type. `cut` partitions the source's rows for the pass that measures the texts.
RowMap copy_fields(const Team& team, const Partition& cut, const Source& source,
                   const std::vector<Index>& fields, Padding padding = Padding::unless_wasteful);

}  // namespace shoal
