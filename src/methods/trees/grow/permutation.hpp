#pragma once

#include "methods/trees/model/spread_walker.hpp"

// Permutation importance: how far a tree's out-of-bag error rises when a column's values are those
// of other rows. A true shuffle would move values between ranks. So a row takes its value from a
// donor, a random row of a sample that all ranks hold, which breaks the column's link to the target
// just as well.

namespace shoal::trees {

/// Collective. The donors' codes, row-major. The donors are the rows that were sampled for binning.
std::vector<std::uint16_t> gather_donors(const CodedTable& coded);

/// Accumulates, for the trees that one group has grown, how much the out-of-bag error rises when
/// each column is permuted.
class ErrorRises {
public:
    ErrorRises(const Team& team, const Shard& shard, const Rules& rules, Index trees);

    /// Collective over the group. Adds some out-of-bag rows of each tree. `answers` are those that
    /// `walker.walk` gave for `probes`, with swaps.
    void add(SpreadWalker& walker, std::span<const std::vector<Probe>> probes,
             std::span<const Vector> answers);

    /// Collective over the group. For each column, the sum over the trees of their mean rise. Only
    /// the group's root has it.
    OrderlessSums finish();

private:
    double loss(double verdict, Index row) const;

    const Team& team_;
    const Shard& shard_;
    const Rules& rules_;
    std::vector<OrderlessSums> rises_;    // for each tree, by column
    std::vector<OrderlessSums> weights_;  // for each tree, the weight of its out-of-bag rows
};

}  // namespace shoal::trees
