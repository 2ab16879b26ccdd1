#pragma once

#include "kernels/distance/neighborhoods.hpp"

namespace shoal::kernels {

/// The few centres that moved farthest. After the first rounds most centres hardly move, and a
/// row's one lower bound would be lost to these few. Measuring the row against them saves it.
struct FastCenters {
    static constexpr Index count = 2 * Lattice::group;

    /// `moves` has an entry for each of the lattice's centres, which must be more than `count`.
    FastCenters(const Lattice& all, std::span<const float> moves);

    Lattice lattice;
    float farthest_move = 0;
    float other_moves = 0;  ///< The most that any of the rest moved
};

/// How far the centres moved between two panels, in their units and rounded up.
struct Drift {
    Drift() = default;
    Drift(const CenterPanel& before, const CenterPanel& after);

    /// Lets a row's one lower bound suffer only from the moves of the centres near its own.
    void confine_to(const Neighborhoods& neighborhoods);

    std::vector<float> own;           // width; 0 past k
    std::vector<float> others;        // k: the most that any other centre within `reach` moved
    std::vector<float> reach;         // k
    std::optional<FastCenters> fast;  // if they are a small part of all, and on a lattice
};

/// Updates an assignment and its triangle-inequality bounds after the centres have moved. The
/// bounds show that most rows keep their centre, so those rows are not read. The labels are exactly
/// those that `find_nearest` would give.
void reassign(const CenterPanel& panel, const Drift& drift, const Rows& rows,
              const Assignment& assignment, const Neighborhoods* neighborhoods = nullptr);

}  // namespace shoal::kernels
