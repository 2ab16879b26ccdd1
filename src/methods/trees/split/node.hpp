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

/// A row's terms in a Newton step, in fixed point. Without a ridge, a leaf's step is 2 sum(slope) /
/// sum(hessian).
struct Derivatives {
    Index slope;  ///< Half the negative gradient of the loss
    Index hessian;
};

/// Samples that are each drawn once, kept as their rows alone, so that a split moves a quarter of
/// the bytes.
struct BareSamples {
    std::uint32_t* rows = nullptr;
    const double* y = nullptr;  ///< Indexed by row, not by sample

    /// Indexed by row, and set only if `Rules::has_hessians`. Histograms then sum the slopes in
    /// place of y, and the hessians in place of the weights.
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

enum class Impurity : std::uint8_t { gini, entropy };

/// All that decides the shape of a tree, besides its rows.
struct Rules {
    const Binning* binning = nullptr;
    Index classes = 0;  ///< 0 for a regression
    Impurity criterion = Impurity::gini;
    Index min_leaf = 1;
    Index min_split = 2;
    Index max_depth = std::numeric_limits<Index>::max();
    Index mtry = 0;  ///< How many input columns to draw at a split

    /// Whether all samples have the frame's unit weight, so that their count tells their weight.
    bool equal_weights = false;

    /// Gains are in units of 4^gain_exponent. The exponent is 0 unless squared targets would leave
    /// the range of a double.
    int gain_exponent = 0;

    /// Whether the tree is a regression that takes Newton steps. A node's weight is then the sum of
    /// its hessians.
    bool has_hessians = false;

    /// If above 0, every hessian is a multiple of 2^count_bits, and the table has fewer rows than
    /// that. A bin then keeps its count in the low bits of its hessians, and so takes two words.
    int count_bits = 0;

    // These two are in the units of `Node::weight`. Only a regression has a ridge.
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

    /// Picks a new centre and exponent if there is no scale yet, or if the range of y has shrunk
    /// about a thousandfold. An outlier that has been split off then costs the other rows no
    /// precision.
    void narrow_to(double least, double most);

    bool operator==(const Scale&) const = default;
};

/// A node that is being grown. The ranks that share a node differ only in its `samples` and
/// `own_totals`.
struct Node {
    Range samples;
    Index number = 0;  ///< Its index in the tree's `Draft`
    Index depth = 0;
    std::uint64_t key = 0;  ///< A hash of its path from the root, which seeds its column draws
    Index columns_tried = 0;

    /// The range of y among the samples that `find_range` looked at. It is the node's true range
    /// whenever that matters: if the two are equal, or so close that the scale is renewed.
    double least = 0;
    double most = 0;
    Scale scale;

    /// For classes: the sample count, and then each class's weight. For a regression: the sample
    /// count, the weight, and the weighted sum of y in the fixed point of `scale`.
    std::vector<Index> totals;
    std::vector<Index> own_totals;  ///< This rank's part of `totals`, if the node is shared

    Index count() const { return totals[0]; }
    Index weight(const Rules& rules) const;

    /// The weighted mean of y. Only for a regression.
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

/// A root that owns the first `count` samples. It has this rank's range of y, and no totals yet.
Node root_node(const Rules& rules, Samples samples, Index count, std::uint64_t key);

/// Fills `totals` from this rank's samples. `least` and `most` must already cover the samples of
/// all ranks, since they decide the scale.
void add_up(const Frame& frame, const Rules& rules, Samples samples, Node& node);

/// Fills the totals of both children of a node whose samples are all on this rank. If both keep the
/// parent's scale, the larger child's totals are found by subtraction.
void add_up_children(const Frame& frame, const Rules& rules, Samples samples, const Node& parent,
                     Node& left, Node& right);

/// A node, and where its samples are.
struct SharedNode {
    Node* node;
    Samples samples;
};

/// Collective. Gives nodes whose samples are spread over the ranks their range and scale.
void range_together(const Team& team, const Rules& rules, std::span<const SharedNode> nodes);

/// Collective. Sums the totals of nodes whose samples are spread over the ranks, after
/// `range_together`. If `parents` is given, nodes 2 i and 2 i + 1 are the children of parent i, and
/// one of each pair can be found by subtraction.
void add_up_together(const Team& team, const Frame& frame, const Rules& rules,
                     std::span<const SharedNode> nodes, std::span<const Node* const> parents = {});

/// Draws the node's next `mtry` input columns without replacement, and adds their columns of target
/// means. Empty once the node has tried all columns.
std::vector<Index> draw_columns(const Rules& rules, Node& node);

}  // namespace shoal::trees
