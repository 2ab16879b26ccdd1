#pragma once

#include "kernels/distance/nearest.hpp"

namespace shoal::kernels {

/// How far the centres moved between two panels, in their units and rounded up.
struct Drift {
    Drift() = default;
    Drift(const CenterPanel& before, const CenterPanel& after);

    std::vector<float> own;     // width; 0 past k
    std::vector<float> others;  // k: the most that any other centre moved
};

/// Updates an assignment and its triangle-inequality bounds after the centres have moved. The
/// bounds show that most rows keep their centre, so those rows are not read. The labels are exactly
/// those that `find_nearest` would give.
void reassign(const CenterPanel& panel, const Drift& drift, const Rows& rows,
              const Assignment& assignment);

}  // namespace shoal::kernels
