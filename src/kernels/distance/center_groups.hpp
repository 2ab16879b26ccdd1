#pragma once

#include "kernels/distance/center_panel.hpp"

namespace shoal::kernels {

/// Centres in groups of near ones, for a lower bound on a row's distance to each group (Ding and
/// others' Yinyang k-means). The groups are fixed at the start. Each is some strips of places.
///
/// With a few axes that hold most of the centres' spread, rows and centres are screened in short
/// form: their coordinates on the axes, and the length of the rest. By Cauchy and Schwarz, the
/// product of two short forms is at least that of the whole vectors, so it still bounds a distance
/// from below.
struct CenterGroups {
    static constexpr Index strip = 32;

    /// Makes at most `most` groups.
    CenterGroups(const Matrix& centers, Index most);

    /// The `width` of such groups. With that as `most`, it stays the same.
    static Index width_for(Index k, Index most) {
        return round_up(ceil_div(k, round_up(ceil_div(k, most), strip)), line_length<float>);
    }

    /// Lays out the centres of a new round. `moves` has the distance that each has moved, or is
    /// empty in the first round. `orthonormal_axes` has a row for each axis, or none.
    void update(const CenterPanel& panel, std::span<const float> moves,
                const Matrix& orthonormal_axes);

    /// How many lower bounds a row has: one for each group, and padding.
    Index width() const { return round_up(count, line_length<float>); }

    Index places_in_group;
    Index count;
    std::vector<std::int32_t> center_at;  // for each place; -1 past the last centre
    std::vector<std::int32_t> group_of;   // k
    std::vector<float> drift;             // width: the most that a centre of the group moved

    Padded<float> axes;    // p x d
    float axes_error = 0;  // of a row's coordinates in float, as a share of its length
    Index depth = 0;       // the length of a short form, or else p

    // As in the panel, for the screened form.
    float margin = 0;
    Buffer<float> minus_twice;  // for each strip, depth x strip
    Buffer<float> bias;         // for each place
};

}  // namespace shoal::kernels
