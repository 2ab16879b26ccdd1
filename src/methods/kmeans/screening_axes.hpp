#pragma once

#include "kernels/distance/center_panel.hpp"

namespace shoal::kmeans {

/// Axes for the short forms of `kernels::CenterGroups`: a quarter as many as there are columns,
/// where that rules out nearly as many centres as whole rows would. They change the time and never
/// a label.
class ScreeningAxes {
public:
    /// `rows` is how many this rank has, which must repay the search for the axes.
    ScreeningAxes(const kernels::CenterPanel& start, Index rows);

    /// Orthonormal rows, or none.
    Matrix for_panel(const kernels::CenterPanel& panel) const;

private:
    Vector mean_;
    Matrix principal_;
};

}  // namespace shoal::kmeans
