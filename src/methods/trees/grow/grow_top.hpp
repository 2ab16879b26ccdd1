#pragma once

#include "methods/trees/data/bag.hpp"
#include "methods/trees/grow/draft.hpp"

namespace shoal::trees {

/// A node of one of several trees.
struct OpenNode {
    Index tree = 0;
    Node node;
};

/// The top levels of some trees whose rows are spread over a group. All of it is the same on every
/// rank, but for the samples.
struct Tops {
    std::vector<Draft> drafts;
    std::vector<std::vector<Sample>> samples;  ///< Of each tree

    // The nodes at which the drafts end.
    std::vector<OpenNode> leaves;
    std::vector<OpenNode> branches;  ///< They may split, and are small enough for one core

    std::span<const Sample> samples_of(const OpenNode& open) const {
        return std::span(samples[open.tree])
            .subspan(open.node.samples.begin, open.node.samples.size());
    }
};

/// Collective. Splits, a level at a time and from summed histograms, until there are a few branches
/// for each of so many cores, and none has more samples than `most_samples`.
Tops grow_tops(const Team& team, const Shard& shard, const Rules& rules, std::span<const Bag> bags,
               Index cores, Index most_samples, bool keeps_inner);

}  // namespace shoal::trees
