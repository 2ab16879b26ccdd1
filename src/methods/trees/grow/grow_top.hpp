#pragma once

#include "methods/trees/data/bag.hpp"
#include "methods/trees/grow/draft.hpp"

namespace shoal::trees {

/// A node of one of several trees.
struct OpenNode {
    Index tree = 0;
    Node node;
};

/// The top levels of some trees whose rows are spread over a group. Everything but the samples is
/// the same on every rank.
struct Tops {
    std::vector<Draft> drafts;
    std::vector<std::vector<Sample>> samples;  ///< This rank's, for each tree

    // The nodes at which the drafts end.
    std::vector<OpenNode> leaves;
    std::vector<OpenNode> branches;  ///< Still to be grown, each small enough for one core

    std::span<const Sample> samples_of(const OpenNode& open) const {
        return std::span(samples[open.tree])
            .subspan(open.node.samples.begin, open.node.samples.size());
    }
};

/// Collective. Splits the trees a level at a time, from histograms that are summed over the ranks,
/// until there are a few branches for each of `cores` cores, and no branch has more than
/// `most_samples`. Nodes of a few dozen samples become branches whatever these limits say.
Tops grow_tops(const Team& team, const Shard& shard, const Rules& rules, std::span<const Bag> bags,
               Index cores, Index most_samples, bool keeps_inner);

}  // namespace shoal::trees
