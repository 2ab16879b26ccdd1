#pragma once

#include "kernels/distance/center_panel.hpp"

namespace shoal::kernels {

/// Centres in groups of near ones, for a lower bound on a row's distance to each group (Ding and
/// others' Yinyang k-means). The groups are fixed at the start. Each is some strips of 16 places.
struct CenterGroups {
    static constexpr Index strip = line_length<float>;

    /// Makes at most `most` groups.
    CenterGroups(const Matrix& centers, Index most);

    /// The `width` of such groups. With that as `most`, it stays the same.
    static Index width_for(Index k, Index most) {
        return round_up(ceil_div(k, round_up(ceil_div(k, most), strip)), strip);
    }

    /// Lays out the centres of a new round. `moves` has the distance that each has moved, or is
    /// empty in the first round.
    void update(const CenterPanel& panel, std::span<const float> moves);

    /// How many lower bounds a row has: one for each group, and padding.
    Index width() const { return round_up(count, strip); }

    Index places_in_group;
    Index count;
    std::vector<std::int32_t> center_at;  // for each place; -1 past the last centre
    std::vector<std::int32_t> place_of;   // k
    Buffer<float> minus_twice;            // the panel's: for each strip, p x 16
    Buffer<float> bias;                   // the panel's, for each place
    std::vector<float> drift;             // width: the most that a centre of the group moved
};

}  // namespace shoal::kernels
