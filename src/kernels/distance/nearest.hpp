#pragma once

#include <span>

#include "kernels/distance/center_panel.hpp"

namespace shoal::kernels {

/// Each row's nearest centre, and optionally its triangle-inequality bounds, for one block. The
/// bounds are on distances in the panel's units, not on their squares.
struct Assignment {
    std::int32_t* label = nullptr;
    float* upper = nullptr;  ///< At least the distance to the row's centre. Null: keep no bounds.
    float* lower = nullptr;  ///< At most the distance to the other centres.

    /// Whether a row has one lower bound (Hamerly), or the panel's `width()` of them (Elkan), with
    /// infinity at its own centre.
    bool bound_each_center = false;
};

/// Assigns the rows `which` to the centre at the least `squared_distance`, the first among equals.
void find_nearest(const CenterPanel& panel, const Rows& rows, std::span<const std::int32_t> which,
                  const Assignment& assignment);

/// Assigns every row to its nearest centre, and keeps no bounds.
void find_nearest(const CenterPanel& panel, const Rows& rows, std::int32_t* labels);

/// Each row's squared distance to the centre that its label names, or to centre 0 if `labels` is
/// null. This is the distance that defines "nearest": the difference form, in double.
void squared_distances(const Rows& rows, const double* centers, const std::int32_t* labels,
                       double* distances);

}  // namespace shoal::kernels
