#pragma once

#include <limits>

#include "kernels/trees/node_rows.hpp"
#include "methods/trees/data/frame.hpp"

namespace shoal::trees {

/// A row in a tree's bag. A node owns a run of these, in the order of their rows.
struct Sample {
    std::uint32_t row;
    std::uint32_t draws;
    double y;  ///< The target, its class, or a residual
};

/// A row's part in a Newton step, in fixed point. The step of a leaf is the sum of the first over
/// the sum of the second, times 2.
struct Derivatives {
    Index slope;  ///< Half the negative gradient of the loss
    Index hessian;
};

/// Samples that are each drawn once, kept as their rows alone, so that a split moves a quarter of
/// the bytes.
struct BareSamples {
    std::uint32_t* rows = nullptr;
    const double* y = nullptr;  ///< By row

    /// By row, if the rules have hessians. They then take the place of y and of the weights.
    const Derivatives* derivatives = nullptr;

    Sample operator[](Index i) const { return {rows[i], 1, y[rows[i]]}; }
    std::span<std::uint32_t> rows_in(Range range) const {
        return {rows + range.begin, rows + range.end};
    }
};

/// A tree's samples in either form.
class Samples {
public:
    Samples(Sample* whole) : whole_(whole) {}
    Samples(BareSamples bare) : bare_(bare), is_bare_(true) {}

    const BareSamples* bare() const { return is_bare_ ? &bare_ : nullptr; }

    /// Calls `use` with a `Sample*` or with `BareSamples`.
    template <class Use>
    decltype(auto) visit(Use&& use) const {
        if (is_bare_) return use(bare_);
        return use(whole_);
    }

private:
    Sample* whole_ = nullptr;
    BareSamples bare_;
    bool is_bare_ = false;  // both pointers are null on a rank with no rows
};

enum class Criterion : std::uint8_t { gini, entropy };

/// All that decides the shape of a tree, besides its rows.
struct Rules {
    const Binning* binning = nullptr;
    Index classes = 0;  ///< 0 for a regression
    Criterion criterion = Criterion::gini;
    Index min_leaf = 1;
    Index max_depth = std::numeric_limits<Index>::max();
    Index mtry = 0;  ///< Columns of the input to draw at a split

    /// Whether all samples have the frame's unit weight, so that their count tells their weight.
    bool equal_weights = false;

    /// Gains are in units of 4 to this power. It is 0 unless squared targets would leave double's
    /// range.
    int gain_exponent = 0;

    /// Whether the tree is a regression that takes Newton steps. A node's weight is then the sum of
    /// its hessians.
    bool has_hessians = false;

    // Of a regression, in the units of a node's weight.
    double ridge = 0;  ///< Each side of a split counts as if it also had this much weight at y = 0
    double least_weight = 0;

    Index columns() const { return std::ssize(binning->columns); }
    Index input_columns() const { return binning->input_columns; }
};

/// Fixed point for a regression target: (y - center) / 2^exponent lies within ±1, and is multiplied
/// by the integer weight. Sums are then exact, and the same in any order.
struct Scale {
    double center = 0;
    int exponent = std::numeric_limits<int>::max() / 2;  // none yet

    /// Starts afresh if the range has shrunk a thousandfold, so that an outlier that has been split
    /// off does not flatten the rest.
    void narrow_to(double least, double most);

    bool operator==(const Scale&) const = default;
};

/// A node that is being grown. The ranks that share it differ only in their `samples`.
struct Node {
    Range samples;
    Index number = 0;  ///< In its draft
    Index depth = 0;
    std::uint64_t key = 0;  ///< Of its path from the root, for its random columns
    Index columns_tried = 0;

    /// Of y, as far as `find_range` looks. Where they are equal, or renew the scale, they are
    /// exact.
    double least = 0;
    double most = 0;
    Scale scale;

    /// The count of its samples, and then the weight of each class, or the weight and the scaled
    /// sum.
    std::vector<Index> totals;
    std::vector<Index> own_totals;  ///< This rank's part, if the node is shared

    Index count() const { return totals[0]; }
    Index weight(const Rules& rules) const;

    /// Of a regression.
    double mean() const;
    bool can_split(const Rules& rules) const;
};

/// Turns a sample's y into its fixed-point amount.
class Quantizer {
public:
    explicit Quantizer(const Scale& scale);

    Index operator()(double y, Index weight) const {
        return __builtin_llrint((y - center_) * factor_ * static_cast<double>(weight));
    }

    kernels::FixedPoint for_weight(Index weight) const {
        return {center_, factor_, static_cast<double>(weight)};
    }

private:
    double center_;
    double factor_;
};

/// Sets `least` and `most` from this rank's samples, but stops once they show that the node is
/// mixed and keeps its scale. That mostly takes two samples.
void find_range(const Rules& rules, Samples samples, Node& node);

/// A node with these samples and no others, before it is measured.
Node root_node(const Rules& rules, Samples samples, Index count, std::uint64_t key);

/// Fills `totals` from this rank's samples. `least` and `most` are those of all ranks.
void add_up(const Frame& frame, const Rules& rules, Samples samples, Node& node);

/// The same for both children of a node whose samples are all on this rank. In their parent's
/// units, the larger has what the smaller leaves.
void add_up_children(const Frame& frame, const Rules& rules, Samples samples, const Node& parent,
                     Node& left, Node& right);

/// A node, and where its samples are.
struct SharedNode {
    Node* node;
    Samples samples;
};

/// Collective. Gives nodes whose samples are spread over the ranks their range and scale.
void range_together(const Team& team, const Rules& rules, std::span<const SharedNode> nodes);

/// Collective. Gives nodes whose samples are spread over the ranks their totals, once they have
/// their scale. If they are the two children of each of `parents` in turn, that saves work.
void add_up_together(const Team& team, const Frame& frame, const Rules& rules,
                     std::span<const SharedNode> nodes, std::span<const Node* const> parents = {});

/// The next columns that the node may split on, or none if it has tried all.
std::vector<Index> draw_columns(const Rules& rules, Node& node);

}  // namespace shoal::trees
