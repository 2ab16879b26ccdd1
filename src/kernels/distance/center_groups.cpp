#include "kernels/distance/center_groups.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/algebra/householder.hpp"

namespace shoal::kernels {
namespace {

/// Orders some centres so that each run of `run` of them lies close together: splits them in two
/// by 2-means with fixed sizes, and then each part in the same way.
void order_by_halving(const Matrix& centers, std::span<std::int32_t> members, Index run,
                      Vector& positions) {
    const Index count = std::ssize(members);
    if (count <= run) return;
    const Index p = centers.columns();
    const Index half = ceil_div(count, run) / 2 * run;
    constexpr int rounds = 6;
    for (int round = 0; round < rounds; ++round) {
        Vector direction(p);  // from the mean of one part to that of the other
        for (Index i = 0; i < count; ++i) {
            const auto share = 1 / static_cast<double>(i < half ? -half : count - half);
            add_scaled(share, centers.row(members[i]).data(), direction.data(), p);
        }
        for (const Index member : members) {
            const double position = dot(centers.row(member).data(), direction.data(), p);
            positions[member] = std::isnan(position) ? 0 : position;
        }
        std::nth_element(members.begin(), members.begin() + half, members.end(),
                         [&](Index a, Index b) { return positions[a] < positions[b]; });
    }
    order_by_halving(centers, members.first(half), run, positions);
    order_by_halving(centers, members.subspan(half), run, positions);
}

}  // namespace

CenterGroups::CenterGroups(const Matrix& centers, Index most)
    : places_in_group(round_up(ceil_div(centers.rows(), most), strip)),
      count(ceil_div(centers.rows(), places_in_group)),
      center_at(centers.rows()),
      place_of(centers.rows()),
      minus_twice(round_up(centers.rows(), strip) * centers.columns(), 0),
      bias(round_up(centers.rows(), strip), std::numeric_limits<float>::infinity()) {
    std::iota(center_at.begin(), center_at.end(), 0);
    Vector positions(centers.rows());
    order_by_halving(centers, center_at, places_in_group, positions);
    for (std::int32_t place = 0; place < centers.rows(); ++place)
        place_of[center_at[place]] = place;
    center_at.resize(round_up(centers.rows(), strip), -1);
}

void CenterGroups::update(const CenterPanel& panel, std::span<const float> moves) {
    const Padded<float>& rows = panel.minus_twice_by_row;
    drift.assign(width(), 0);
    for (Index place = 0; place < panel.k(); ++place) {
        const Index center = center_at[place];
        float* column = &minus_twice[place / strip * strip * rows.columns() + place % strip];
        for (Index j = 0; j < rows.columns(); ++j)
            column[j * strip] = rows.data()[center * rows.stride() + j];
        bias[place] = panel.bias[center];
        float& most = drift[place / places_in_group];
        if (!moves.empty()) most = std::max(most, moves[center]);
    }
}

}  // namespace shoal::kernels
