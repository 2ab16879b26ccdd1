#pragma once

#include "methods/trees/data/bag.hpp"
#include "methods/trees/data/tree_group.hpp"
#include "methods/trees/model/spread_walker.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal::trees {

/// The votes on each row of the trees that did not draw it. The group that grew a tree takes its
/// out-of-bag rows through it, and sends the votes to the rows' owners. Those add them up in the
/// order of the trees, so no bit depends on who grew what.
class OutOfBag {
public:
    /// Collective. With `permutes`, it also measures how much each tree needs each column. Votes
    /// and rows in transit take about `buffer_bytes`.
    OutOfBag(const CodedTable& coded, const TreeGroup& group, const Rules& rules, Index trees,
             bool permutes, Index buffer_bytes);

    /// What it keeps for each row.
    static Index row_bytes(Index classes) { return 8 * std::max<Index>(classes, 1) + 12; }

    struct Errors {
        /// After each tree, over the rows that were out of some bag by then.
        Vector curve;
        /// For each column, the rise of the trees' errors. It adds up over the ranks.
        OrderlessSums rises;
    };

    /// Collective. Adds the next batch of trees, of which `grown` are those of this rank's group.
    Errors add(std::span<const Bag> bags, std::span<const SpreadTree> grown);

    /// Collective. Finds again the votes of the trees in a checkpoint, within `memory` bytes.
    void restore(const TreeEnsemble& saved, std::span<const Bag> bags, Index memory);

    /// NaN for a row that every tree drew.
    Vector take_predictions();

private:
    /// One of `count` turns, each of which takes a part of every owner's rows.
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
    std::vector<std::int32_t> votes_;  // for each row
    Vector losses_;                    // the same
};

}  // namespace shoal::trees
