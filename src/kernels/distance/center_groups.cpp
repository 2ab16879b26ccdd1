#include "kernels/distance/center_groups.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/projection.hpp"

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
      group_of(centers.rows()),
      minus_twice(round_up(centers.rows(), strip) * centers.columns(), 0),
      bias(round_up(centers.rows(), strip), std::numeric_limits<float>::infinity()) {
    std::iota(center_at.begin(), center_at.end(), 0);
    Vector positions(centers.rows());
    order_by_halving(centers, center_at, places_in_group, positions);
    for (Index place = 0; place < centers.rows(); ++place)
        group_of[center_at[place]] = static_cast<std::int32_t>(place / places_in_group);
    center_at.resize(round_up(centers.rows(), strip), -1);
}

void CenterGroups::update(const CenterPanel& panel, std::span<const float> moves,
                          const Matrix& orthonormal_axes) {
    drift.assign(width(), 0);
    for (Index place = 0; place < panel.k() && !moves.empty(); ++place) {
        float& most = drift[place / places_in_group];
        most = std::max(most, moves[center_at[place]]);
    }

    const Index p = panel.centers.columns();
    const Index d = orthonormal_axes.rows();
    axes = Padded<float>(p, d);
    Matrix to_axes(p, d);
    for (Index j = 0; j < p; ++j) {
        for (Index i = 0; i < d; ++i)
            axes(j, i) = static_cast<float>(to_axes(j, i) = orthonormal_axes(i, j));
    }
    axes_error = static_cast<float>(static_cast<double>(p + 2) * std::sqrt(static_cast<double>(d)) *
                                    0x1p-24);
    margin = panel.margin + 2 * axes_error;
    depth = d > 0 ? d + 1 : p;

    // The panel's rows are the centres times -2, and so are their short forms.
    const Padded<float>& rows = panel.minus_twice_by_row;
    Matrix forms(panel.k(), p);
    for (Index center = 0; center < panel.k(); ++center)
        std::copy_n(rows.data() + center * rows.stride(), p, forms.row(center).data());
    Matrix coordinates(panel.k(), d);
    if (d > 0) apply_map_in_double({to_axes, {}}, forms.view(), coordinates.data());
    for (Index place = 0; place < panel.k(); ++place) {
        const Index center = center_at[place];
        double* form = forms.row(center).data();
        const double square = dot(form, form, p);
        bias[place] = static_cast<float>(panel.bias[center] - 2 * axes_error * square / 4);
        if (d > 0) {
            std::ranges::copy(coordinates.row(center), form);
            form[d] = -std::sqrt(std::max(0.0, square - dot(form, form, d)) + 1e-12 * square);
        }
        float* column = &minus_twice[place / strip * strip * depth + place % strip];
        for (Index j = 0; j < depth; ++j) column[j * strip] = static_cast<float>(form[j]);
    }
}

}  // namespace shoal::kernels
