#pragma once

#include "io/source/source.hpp"
#include "shoal/io/local_table.hpp"

namespace shoal {

/// Collective. The number of this rank's rows, once all ranks are found to give the same columns.
Index check_local_table(const Communicator& ranks, const LocalTable& table);

/// Collective. The ranks' rows in memory as one table. It reads a rank's rows where they lie, and
/// copies only if a pass needs them on other ranks.
std::unique_ptr<Source> open_memory_source(Team& team, const LocalTable& table,
                                           const SourceOptions& options);

}  // namespace shoal
