#pragma once

#include "methods/trees/data/bins.hpp"
#include "methods/trees/data/encoded_table.hpp"

namespace shoal::trees {

/// Rows as the tree engine reads them: the features as codes, by columns. It is a view.
struct Frame {
    Index rows = 0;
    Index code_bytes = 1;
    const std::byte* codes = nullptr;  // p x rows

    /// An optional row-major copy of the codes, with rows padded to a multiple of 8 bytes. With it,
    /// building the histograms of all columns fetches a row from memory once, and not once for each
    /// column.
    const std::uint8_t* codes_by_rows = nullptr;
    Index row_stride = 0;

    /// Fixed-point weights, so that their sums are exact. Null: each row has `unit_weight`.
    const Index* weights = nullptr;
    Index unit_weight = 1;
    int weight_exponent = 0;  ///< Real weight = fixed-point weight * 2^weight_exponent

    /// Calls `use` with `codes` as a pointer to 8-bit or 16-bit integers, as `code_bytes` says.
    template <class Use>
    decltype(auto) visit(Use&& use) const {
        if (code_bytes == 1) return use(reinterpret_cast<const std::uint8_t*>(codes));
        return use(reinterpret_cast<const std::uint16_t*>(codes));
    }

    /// Writes the codes of these rows, by columns.
    void copy_codes(std::span<const std::uint32_t> chosen, Index columns, std::byte* out) const;

    static Index stride_for(Index columns) { return round_up(columns, 8); }
    /// The `codes_by_rows` of a frame of only these columns. The codes must be bytes.
    Buffer<std::uint8_t> by_rows(Range columns) const;

    Index weight(Index row) const { return weights == nullptr ? unit_weight : weights[row]; }
};

/// Some consecutive rows of a coded table, with their targets. It is a view.
struct Shard {
    Frame frame;
    Index first_row = 0;  ///< The number of the frame's row 0 among the kept rows of all ranks

    /// The rows of the frame that this rank works on. That is all of them, unless `is_shared`: then
    /// every rank has the same frame of the whole table, and a row can be sent as just its index.
    Range rows;
    bool is_shared = false;

    std::span<const double> target;
    std::span<const double> given_weights;  ///< As the user gave them. Empty: all ones

    double given_weight(Index row) const { return given_weights.empty() ? 1 : given_weights[row]; }
};

/// How a method treats its rows, besides what all tree methods' options say.
struct RowUse {
    std::optional<double> validation;  ///< The share that is held out
    std::string group;
    bool draws_bags = false;
};

/// This rank's rows of a table, as bin codes. The source is read a few times, and its values are
/// never held. Every row of the source must have a weight above 0.
class CodedTable {
public:
    /// Collective.
    CodedTable(const Table& source, const TreeMethod::TreeOptions& options, const RowUse& use,
               const Random& random);

    static Index bytes_for(const Table& table, Index most_bins);

    const Table& source() const { return source_; }
    /// The table that was binned: the source, with its categories of many levels encoded.
    const Table& table() const { return table_; }
    Encodings encodings() const { return encoded_ ? encoded_->encodings() : Encodings(); }
    const Binning& binning() const { return binning_; }

    /// Collective. Of the rows of all ranks, in the frame's fixed point.
    double total_weight() const;
    const Frame& frame() const { return frame_; }
    Index rows() const { return frame_.rows; }

    /// The number of this rank's first row, among all rows that are kept.
    Index first_row() const { return first_row_; }
    const Vector& target() const { return target_; }

    /// For each of this rank's rows, whether it is held out. Empty if none is.
    const std::vector<std::uint8_t>& held_out() const { return held_out_; }

    /// For a balanced bootstrap: the share of each class's rows that a tree may draw. Else empty.
    const Vector& class_shares() const { return class_shares_; }

    Shard shard() const {
        return {frame_, first_row_, {0, rows()}, false, target_, given_weights_};
    }

    /// This rank's rows in some of its blocks.
    Range rows_in(Range blocks) const;

    /// One of this rank's blocks, with its target and weights and no columns.
    Block targets_of(Index block) const;

    /// Collective. A fixed-order reduction over the rows, a leaf of the table at a time.
    Vector reduce_rows(Index size,
                       const std::function<void(Range rows, Partial)>& accumulate) const;

private:
    void code_blocks();
    void balance_classes(bool by_drawing, Vector& weights);
    void fix_weights(bool balanced, bool draws_bags);

    const Table& source_;
    Holdout holdout_;
    std::unique_ptr<EncodedTable> encoded_;
    const Table& table_;
    Binning binning_;
    Frame frame_;
    Index first_row_ = 0;
    Buffer<std::byte> codes_;
    Vector target_;
    Vector given_weights_;
    std::vector<Index> weights_;
    std::vector<std::uint8_t> held_out_;
    Vector class_shares_;
};

}  // namespace shoal::trees
