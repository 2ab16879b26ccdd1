#pragma once

#include "methods/trees/data/frame.hpp"

namespace shoal::trees {

/// The codes of all ranks' rows, for this rank's share of the columns. A rank can then count a
/// node's histograms of those columns by itself. What travels is the node's row numbers, which in a
/// wide table are far fewer than the bins.
class DealtColumns {
public:
    /// Whether the table is that wide, and has several ranks.
    static bool suits(const CodedTable& coded);
    /// The most that any rank takes.
    static Index bytes_for(const CodedTable& coded);

    /// Collective. The codes must be bytes.
    explicit DealtColumns(const CodedTable& coded);

    /// It has only `codes_by_rows`, and its columns are numbered from 0.
    const Frame& frame() const { return frame_; }
    std::span<const Index> columns() const { return columns_; }

    /// Collective. Some of this rank's rows, and those that the other ranks pass, as rows of
    /// `frame`.
    std::vector<std::uint32_t> gather_rows(std::span<const std::uint32_t> own) const;

private:
    const CodedTable& coded_;
    std::vector<Index> columns_;
    Buffer<std::uint8_t> codes_;
    Frame frame_;
};

}  // namespace shoal::trees
