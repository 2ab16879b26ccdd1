#pragma once

#include "methods/trees/split/packed_histograms.hpp"

namespace shoal::trees {

/// A frame's codes without the commonest one of each column, such as the zeros of counts or the
/// black of images. Only the other codes are added to a histogram, and the commonest gets what is
/// left of the total. This serves compact bins, and gives the same sums as the whole codes do.
class SparseCodes {
public:
    /// Columns are listed in groups, whose histograms fit the second-level cache.
    static constexpr Index group_columns = 48;

    /// Lists those groups in which enough codes are the commonest, as far as `most_bytes` allows.
    /// The frame must have its codes by rows. `starts` is `histogram_starts` of all columns.
    SparseCodes(const Frame& frame, std::span<const Index> starts, Index most_bytes);

    Index bytes() const { return bytes_; }

    /// As `add_compact_by_rows` with `Counting::afresh`, for at least one sample.
    void fill_histograms(BareSamples samples, Range range, std::span<const Index> columns,
                         const Index* starts, Index* bins) const;

private:
    /// A row's list is padded to a multiple of this, which makes its loop easy to predict.
    static constexpr Index step = 8;

    /// Bins are numbered from the first of the group's first column.
    struct Group {
        Range columns;
        std::vector<std::uint16_t> commonest;  // the bin of each column's commonest code
        Buffer<std::uint32_t> row_starts;
        Buffer<std::uint16_t> bins;
    };

    void list_rows(std::span<const Index> starts, Group& group) const;
    static void add_rows(const Group& group, std::span<const std::uint32_t> rows,
                         const Pair* amounts, Pair* bins);
    /// `starts` begins with the group's first column.
    static void fill_commonest(const Group& group, const Index* starts, Pair total, Index* bins);

    Frame frame_;
    std::vector<Group> groups_;
    Index bytes_ = 0;
};

}  // namespace shoal::trees
