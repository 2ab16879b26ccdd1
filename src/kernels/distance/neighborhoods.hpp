#pragma once

#include "kernels/distance/nearest.hpp"

namespace shoal::kernels {

/// For each centre, the centres nearest to it. In a few dimensions, a row's nearest centre is
/// nearly always in the neighbourhood of its last one, and the triangle inequality proves it.
class Neighborhoods {
public:
    static constexpr Index size = 32;

    /// Needs more than `size` centres.
    Neighborhoods(Index k, Index columns);

    /// Finds the neighbourhoods of some of the panel's centres. Threads may share the centres out.
    void update(const CenterPanel& panel, Range centers);

    std::span<const std::int32_t> members(Index center) const {
        return {&members_[center * (size + 1)], size};
    }

    /// The members less the centre, in the panel's units: `size` values for each column.
    const float* offsets(Index center) const { return &offsets_[center * columns_ * size]; }

    /// Every centre that is no member is at least this far away.
    float reach(Index center) const { return reach_[center]; }

private:
    Index columns_;
    std::vector<std::int32_t> members_;  // for each centre, its members and the nearest outsider
    Buffer<float> offsets_;
    std::vector<float> reach_;
};

/// Assigns those of the rows `which` whose nearest centre is provably in the neighbourhood of their
/// present one, with one lower bound each. Moves the others to the front of `which`, and returns
/// their number.
Index search_neighborhoods(const CenterPanel& panel, const Neighborhoods& neighborhoods,
                           const Rows& rows, std::span<std::int32_t> which,
                           const Assignment& assignment);

}  // namespace shoal::kernels
