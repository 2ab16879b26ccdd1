#pragma once

#include "methods/trees/data/dealt_columns.hpp"
#include "methods/trees/grow/sent_rows.hpp"
#include "methods/trees/split/sparse_codes.hpp"
#include "parallel/dealt_sums.hpp"

namespace shoal::trees {

/// A node's histograms of this rank's share of the columns, over the samples of all ranks.
using Histograms = std::optional<std::vector<Index>>;

/// Counts `Histograms`. In a long table each rank counts its own rows, and the ranks sum the
/// results. In a wide one each counts all rows, for its own columns. The sums are the same.
class HistogramCounter {
public:
    /// Collective. It copies the codes into faster forms as far as `spare_bytes` allows. All trees
    /// must have the layout of `root`'s bins, if they are regressions.
    HistogramCounter(const CodedTable& coded, const Rules& rules, const Node& root,
                     Index spare_bytes, bool uses_all_columns);

    /// What it has left of the memory. The same on all ranks.
    Index spare_bytes() const { return spare_bytes_; }
    /// The most leaves whose children it counts in one round of messages.
    Index most_at_once() const { return most_at_once_; }
    bool counts_own_rows() const { return !dealt_; }
    /// The frame of the rows that it counts.
    const Frame& frame() const { return frame_; }

    /// Collective. `columns` are those that the tree may split on, in rising order.
    void begin_tree(BareSamples samples, std::span<const Index> columns);
    /// This rank's share of them.
    std::span<const Index> own_columns() const;

    struct Wanted {
        const Node* node;
        Histograms* histograms;
    };
    /// Collective.
    void count(const Rules& rules, std::span<const Wanted> wanted);

    /// Histograms that are to be summed over the ranks. `add` writes those of some of this rank's
    /// `samples` for some columns, which begin at `bins + starts[i]`.
    struct Request {
        BinLayout layout;
        Range samples;
        std::function<void(const BinLayout& layout, Range samples, std::span<const Index> columns,
                           const Index* starts, Index* bins)>
            add;
        Histograms* sums;
    };
    /// Collective. Only if it `counts_own_rows`.
    void sum_over_ranks(const Rules& rules, std::span<const Request> requests);

    /// Takes histograms that are no longer needed, to use their memory again.
    void recycle(Histograms spent);

private:
    void prepare_sums();
    void copy_codes_by_rows();
    /// The part of `columns_` that a rank gets. Shares are cut from all of the table's columns,
    /// whether they are in use or not.
    Range columns_of(int rank) const;
    Request request_for(const Rules& rules, BareSamples samples, Range range, Wanted wanted) const;
    void fill(const Request& request, std::span<const Index> columns,
              const std::vector<Index>& starts, Index* bins) const;
    std::vector<Index>& make_room(Histograms& histograms, Index size);
    void count_all_rows(const Rules& rules, const DealtColumns& dealt, Wanted wanted);
    void count_sent_rows(const Rules& rules, SentRows& sent, std::span<const Wanted> wanted);

    const CodedTable& coded_;
    const Communicator& ranks_;
    Index spare_bytes_;
    Index most_at_once_ = 1;
    bool has_hessians_;
    Frame frame_;
    Buffer<std::uint8_t> codes_by_rows_;
    std::optional<SparseCodes> sparse_codes_;
    std::optional<DealtSums> sums_;
    std::optional<DealtColumns> dealt_;
    std::optional<SentRows> sent_rows_;
    Index most_sent_rows_ = 0;  // of a node
    std::vector<std::vector<Index>> spent_;

    // Of the tree that is growing. With `dealt_`, one of the last two has the values of all rows.
    BareSamples samples_;
    std::span<const Index> columns_;
    Vector all_y_;
    std::vector<Derivatives> all_derivatives_;
};

}  // namespace shoal::trees
