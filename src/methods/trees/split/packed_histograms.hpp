#pragma once

#include "methods/trees/split/histogram.hpp"

// The fast way to boosting's histograms, for a frame that has its codes by rows. A sample's count
// and sum share one word, so each of its values costs one addition. The arguments are those of
// `add_to_histograms`, with at least one sample.

namespace shoal::trees {

/// Two counters that one instruction adds to, on every CPU that shoal runs on.
using Pair = Index __attribute__((vector_size(16), aligned(8), may_alias));

/// The unit weight of a sample in a histogram: the frame's, or less if a packed word would
/// otherwise have no room for the count.
Index bin_unit_weight(const Frame& frame);

/// For samples of equal weights, whose bins have a count and a sum.
void add_sums_by_rows(const Frame& frame, const kernels::FixedPoint& fixed, BareSamples samples,
                      Range range, std::span<const Index> columns, const Index* starts, Index* bins,
                      Counting counting);

/// For samples with derivatives, whose bins have a count, the slopes and the hessians.
void add_derivatives_by_rows(const Frame& frame, BareSamples samples, Range range,
                             std::span<const Index> columns, const Index* starts, Index* bins,
                             Counting counting);

/// What a row adds to a compact bin.
inline Pair compact_amount(BareSamples samples, std::uint32_t row) {
    return *reinterpret_cast<const Pair*>(&samples.derivatives[row]) + Pair{0, 1};
}

/// As `add_derivatives_by_rows`, for compact bins, which need no unpacking.
void add_compact_by_rows(const Frame& frame, BareSamples samples, Range range,
                         std::span<const Index> columns, const Index* starts, Index* bins,
                         Counting counting);

}  // namespace shoal::trees
