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

/// Brings an assignment and its bounds up to date after the centres have drifted. By the triangle
/// inequality most rows keep their centre unseen; the labels are those of `find_nearest`.
void reassign(const CenterPanel& panel, const Drift& drift, const Rows& rows,
              const Assignment& assignment);

}  // namespace shoal::kernels
