#pragma once

#include <memory>

#include "shoal/table/resident_table.hpp"

namespace shoal {

/// Collective over the source's ranks, which are split into groups. Gives each group a whole copy
/// of the dense table. `group` is this rank's team.
std::unique_ptr<ResidentTable> deal_to_groups(const Table& source, Team& group);

/// The memory that `deal_to_groups` takes on a rank, beside the copy.
Index dealing_bytes(const Table& source);

/// Collective. `values` has an entry of `entry_bytes` for each of the `held` rows. `place` gets
/// those of the rows that the partition gives this rank.
void move_to_owners(const Communicator& ranks, const Partition& partition, Range held,
                    std::span<const std::byte> values, Index entry_bytes, void* place);

}  // namespace shoal
