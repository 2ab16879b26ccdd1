#include <bit>

#include "methods/trees/split/split.hpp"

namespace shoal::trees {

namespace {

/// A stable partition with no branch on the data. Returns how many go left.
template <class GoesLeft>
Index deal_samples(Sample* all, Range range, GoesLeft goes_left) {
    Sample* const samples = all + range.begin;
    const Index count = range.size();
    const Scratch<Sample> spare(count);
    Sample* right = spare.data();
    Sample* left = samples;
    for (Index first = 0; first < count; first += 64) {
        const Sample* run = samples + first;
        const Index length = std::min<Index>(64, count - first);
        std::uint64_t sides = 0;
#pragma GCC unroll 8
        for (Index i = length - 1; i >= 0; --i) sides = 2 * sides + (goes_left(run[i].row) ? 1 : 0);
        for (std::uint64_t bits = ~sides & (~std::uint64_t{0} >> (64 - length)); bits != 0;
             bits &= bits - 1)
            *right++ = run[std::countr_zero(bits)];
        for (; sides != 0; sides &= sides - 1) *left++ = run[std::countr_zero(sides)];
    }
    std::copy(spare.data(), right, left);
    return left - samples;
}

template <class GoesLeft>
Index deal_samples(BareSamples all, Range range, GoesLeft goes_left) {
    const auto rows = all.rows_in(range);
    return std::stable_partition(rows.begin(), rows.end(), goes_left) - rows.begin();
}

}  // namespace

Index partition_samples(const Frame& frame, const Rules& rules, const Split& split, Samples samples,
                        Range range) {
    const ColumnBins& bins = rules.binning->columns[split.column];
    return frame.visit([&](const auto* codes) {
        const auto deal_by = [&, column = codes + split.column * frame.rows](auto goes_left) {
            return samples.visit([&](auto own) {
                return deal_samples(
                    own, range, [=](std::uint32_t row) { return goes_left(Index{column[row]}); });
            });
        };
        if (bins.is_category) {
            return deal_by([&](Index code) { return split.sends_left(bins, code); });
        }
        const Index below = bins.codes_up_to(split.threshold);
        const bool missing_left = bins.has_missing && split.missing_left;
        if (samples.bare() != nullptr && frame.code_bytes == 1 && frame.rows < Index{1} << 31) {
            return kernels::deal_rows(
                samples.bare()->rows_in(range),
                reinterpret_cast<const std::uint8_t*>(codes + split.column * frame.rows),
                static_cast<int>(below), missing_left ? static_cast<int>(bins.count) : -1);
        }
        if (!missing_left) return deal_by([=](Index code) { return code < below; });
        return deal_by([=, codes = bins.codes()](Index code) {
            return (code + 1 == codes ? -1 : code) < below;
        });
    });
}

std::pair<Node, Node> children_of(const Rules& rules, Samples samples, const Node& node,
                                  Index left) {
    const auto child = [&](Range range, std::uint64_t side) {
        Node made{.samples = range,
                  .depth = node.depth + 1,
                  .key = mix(2 * node.key + side),
                  .scale = node.scale};
        find_range(rules, samples, made);
        return made;
    };
    const Index middle = node.samples.begin + left;
    return {child({node.samples.begin, middle}, 1), child({middle, node.samples.end}, 2)};
}

std::pair<Node, Node> apply_split(const Frame& frame, const Rules& rules, const Split& split,
                                  Samples samples, const Node& node) {
    return children_of(rules, samples, node,
                       partition_samples(frame, rules, split, samples, node.samples));
}

}  // namespace shoal::trees
