#pragma once

#include "kernels/distance/center_groups.hpp"
#include "kernels/distance/nearest.hpp"

namespace shoal::kernels {

/// Like `reassign`, for rows with a lower bound for each group, which leaves their own centre out.
/// A row is compared only with the groups that its bounds do not rule out. `moves` has the distance
/// that each centre has moved. If it is empty, the assignment is made from nothing.
void reassign_by_groups(const CenterPanel& panel, const CenterGroups& groups,
                        std::span<const float> moves, const Rows& rows,
                        const Assignment& assignment);

}  // namespace shoal::kernels
