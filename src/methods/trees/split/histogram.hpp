#pragma once

#include "methods/trees/split/node.hpp"

namespace shoal::trees {

/// What a bin of a node's histograms holds, all in integers:
///
///     classes          the count, and the weight of each class that the node has
///     a regression     the count, the scaled sum, and the weight unless the count tells it
struct BinLayout {
    BinLayout(const Frame& frame, const Rules& rules, const Node& node);

    bool is_regression = false;
    Index width = 0;
    int count_bits =
        0;  ///< As in `Rules`. Such a compact bin is the sum, and the weight plus the count

    /// With equal weights, the weight of one sample in a bin's sum. It is `coarseness` times
    /// smaller than the frame's unit weight, which leaves room to pack a count into the same word.
    Index unit_weight = 0;
    Index coarseness = 1;

    std::vector<Index> totals;  ///< The node's totals, laid out like one bin
    std::vector<std::uint32_t> slot_of_class;
};

/// Writes compact bins in their full form.
void expand_bins(const Index* compact, Index codes, int count_bits, Index* bins);

/// Writes the codes whose bins are not empty, and returns how many there are. `filled` needs room
/// for one entry more than that.
Index list_filled(const Index* bins, Index codes, Index width, std::uint32_t* filled);

/// Where the histogram of each of these columns begins in one array, and then where it ends.
std::vector<Index> histogram_starts(const Rules& rules, const BinLayout& layout,
                                    std::span<const Index> columns);

/// Whether to add to the histograms as they are (`onwards`), or to clear them first (`afresh`).
/// Clearing is left to the code that fills them, because the histograms of a wide table outgrow the
/// caches, and each part is best cleared just before it is filled.
enum class Counting : std::uint8_t { onwards, afresh };

/// Adds a range of the samples to the histograms of these columns, which begin at `bins +
/// starts[i]`. If the frame has its codes by rows, the columns are a run that starts at a multiple
/// of 8.
void add_to_histograms(const Frame& frame, const BinLayout& layout, const Scale& scale,
                       Samples samples, Range range, std::span<const Index> columns,
                       const Index* starts, Index* bins, Counting counting = Counting::onwards);

/// Builds the histograms of a node whose samples fit the cache, one column at a time, each with a
/// list of its bins that are not empty. The cost then follows the number of samples and not the
/// number of bins. A column that is constant within the node is skipped.
class SmallNodeHistograms {
public:
    SmallNodeHistograms(const Frame& frame, const Rules& rules, const BinLayout& layout,
                        const Scale& scale, Samples samples, Range range);

    using Use =
        std::function<void(Index column, const Index* bins, std::span<const std::uint32_t> filled)>;
    void for_each(std::span<const Index> columns, const Use& use) const;

private:
    void use_full(Index column, const std::uint16_t* codes, Index* bins, const Use& use) const;
    void use_sparse(Index column, const std::uint16_t* codes, Index* bins, const Use& use) const;

    const Frame& frame_;
    const Rules& rules_;
    const BinLayout& layout_;
    Index count_;
    Scratch<std::uint32_t> rows_;
    Scratch<Index> amounts_;
    Scratch<std::uint32_t> filled_;
};

}  // namespace shoal::trees
