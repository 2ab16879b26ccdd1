// Derives the root histograms of a boosting tree from the leaf histograms of the previous tree.
//
// Boosting subtracts a leaf's step from the residuals of all its rows, so the sum in each of the
// leaf's bins moves by the bin's count times that step. The shifted histograms of all leaves add up
// to the next root's. In fixed point a few rows round differently. Each of these `IrregularMove`s
// is corrected, so the sums are exactly those of a fresh count.

#include <cmath>

#include "methods/trees/grow/grow_best_first.hpp"
#include "methods/trees/split/packed_histograms.hpp"

namespace shoal::trees {

double BestFirstGrower::in_whole_units(const Node& leaf, double step) const {
    // A pure leaf keeps an ancestor's scale, which an outlier may have made too coarse to round to.
    if (leaf.least == leaf.most) return step;
    // The step is rounded to an even number of units. Ties round to even, so an odd shift would
    // change how they round.
    const int pair = leaf.scale.exponent + 1 - std::ilogb(bin_unit_weight(frame_));
    const double rounded = std::ldexp(std::rint(std::ldexp(step, -pair)), pair);
    return std::isfinite(rounded) ? rounded : step;
}

Histograms BestFirstGrower::carry_histograms(const Rules& rules, BareSamples samples,
                                             const Node& root, const PreviousTree& previous_tree) {
    if (previous_tree.steps.empty() || root.scale.exponent != root_scale_.exponent)
        return std::nullopt;
    const BinLayout layout(frame_, rules, root);
    const kernels::FixedPoint before = Quantizer(root_scale_).for_weight(layout.unit_weight);
    const kernels::FixedPoint after = Quantizer(root.scale).for_weight(layout.unit_weight);

    Vector shifts(leaves_.size() + 1, NAN);  // NaN: that leaf is counted afresh
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
        const double shift = (before.center - after.center - previous_tree.steps[i]) * after.factor;
        if (leaf_histograms_[i] && leaves_[i].scale == root_scale_ && std::abs(shift) <= 2)
            shifts[i] = std::rint(shift * after.weight);
    }
    // With this many irregular moves, a fresh count is faster. That happens when the scores are so
    // large that adding a step to them rounds it.
    const Index most = frame_.rows / 16 + 16;
    const std::vector<kernels::IrregularMove> irregular_moves =
        kernels::find_irregular_moves({previous_tree.samples.y, before, samples.y, after,
                                       previous_tree.leaf_of_row, shifts.data()},
                                      most);
    if (shard_.table().communicator().combined(most - std::ssize(irregular_moves),
                                               Communicator::Operation::min) == 0)
        return std::nullopt;

    const BareSamples by_leaf{previous_tree.samples.rows, samples.y};
    const auto add_the_rest = [&](const BinLayout& /*layout*/, Range /*samples*/,
                                  std::span<const Index> columns, const Index* starts,
                                  Index* bins) {
        std::fill(bins + starts[0], bins + starts[columns.size()], 0);
        for (std::size_t i = 0; i < leaves_.size(); ++i) {
            if (std::isnan(shifts[i]))
                add_to_histograms(counter_->frame(), layout, root.scale, by_leaf,
                                  leaves_[i].samples, columns, starts, bins);
        }
        frame_.visit([&](const auto* codes) {
            for (Index at = 0; at < std::ssize(columns); ++at) {
                const auto* column = codes + columns[at] * frame_.rows;
                for (const auto& [row, excess] : irregular_moves)
                    bins[starts[at] + 2 * Index{column[row]} + 1] += excess;
            }
        });
    };
    Histograms sums;
    counter_->sum_over_ranks(
        rules, std::array{HistogramCounter::Request{layout, {}, add_the_rest, &sums}});
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
        if (!std::isnan(shifts[i]))
            kernels::add_shifted(leaf_histograms_[i].value(), static_cast<Index>(shifts[i]),
                                 sums.value().data());
    }
    return sums;
}

}  // namespace shoal::trees
