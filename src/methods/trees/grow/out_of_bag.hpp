#pragma once

#include "methods/trees/data/bag.hpp"
#include "methods/trees/data/tree_group.hpp"
#include "methods/trees/model/spread_walker.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal::trees {

/// Collects each row's out-of-bag votes: the predictions of the trees that did not draw it. The
/// group that grew a tree takes the tree's out-of-bag rows through it, and sends the votes to the
/// rows' owners. An owner adds them up in the order of the trees, so no bit depends on which group
/// grew which tree.
class OutOfBag {
public:
    /// Collective. With `permutes`, it also measures permutation importance. Votes and rows in
    /// transit take about `buffer_bytes`.
    OutOfBag(const CodedTable& coded, const TreeGroup& group, const Rules& rules, Index trees,
             bool permutes, Index buffer_bytes);

    /// The memory that is kept for each of a rank's rows.
    static Index row_bytes(Index classes) { return 8 * std::max<Index>(classes, 1) + 12; }

    struct Errors {
        /// The out-of-bag error after each tree of the batch, over the rows that have a vote by
        /// then.
        Vector curve;
        /// For each column, the rise in the trees' errors when it is permuted. This is one rank's
        /// part, still to be summed over the ranks.
        OrderlessSums rises;
    };

    /// Collective. Adds the next batch of trees, of which `grown` are those of this rank's group.
    Errors add(std::span<const Bag> bags, std::span<const SpreadTree> grown);

    /// Collective. Recomputes the votes of the trees in a checkpoint, within `memory` bytes.
    void restore(const TreeEnsemble& saved, std::span<const Bag> bags, Index memory);

    /// The mean of each row's votes, or NaN for a row that every tree drew. Call it once, at the
    /// end.
    Vector take_predictions();

private:
    /// Rows are scored in `count` turns, to bound the memory in transit. Each turn takes a part of
    /// every owner's rows.
    struct Turn {
        Index number;
        Index count;

        Range part_of(Range rows) const;
    };

    std::vector<Probe> probes_for(const Bag& bag, Turn turn) const;
    void send_votes(std::span<const std::vector<Probe>> probes, std::span<const Vector> answers,
                    Index answer_size, Turn turn);
    void count_votes(std::span<const Bag> bags, Turn turn, Matrix& errors);
    void update_loss(Index row);

    const CodedTable& coded_;
    const TreeGroup& group_;
    const Rules& rules_;
    Shard own_;
    Index width_;
    double share_;
    Index buffer_bytes_;
    std::vector<std::uint16_t> donors_;
    AllToAll messages_;
    Vector sums_;                      // rows x width, times `share_`
    std::vector<std::int32_t> votes_;  // how many votes each row has
    Vector losses_;                    // each row's weighted loss, given its votes so far
};

}  // namespace shoal::trees
