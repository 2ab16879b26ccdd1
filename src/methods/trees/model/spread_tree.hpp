#pragma once

#include "methods/trees/grow/draft.hpp"

namespace shoal::trees {

/// The subtree below one node of a tree's top. It stays on the rank that grew it.
struct Branch {
    static constexpr int everyone = -1;

    int holder = everyone;
    Tree tree;  ///< Empty on other ranks

    bool is_held_by(int rank) const { return holder == everyone || holder == rank; }
};

/// A tree that is spread over the ranks of a group. Every rank has its top, and each has some of
/// its branches.
struct SpreadTree {
    Tree top;  ///< A leaf's value is the number of the branch that stands there
    std::vector<Branch> branches;
    OrderlessSums gains;  ///< This rank's part of the gains by column

    /// A tree that is a single branch, with no splits in its top.
    static SpreadTree of_one(Branch branch, OrderlessSums gains);
};

/// Consecutive nodes of a tree, in its breadth-first order. They have no `child`, and their values
/// point into subsets and probabilities of their own.
struct TreeSlice {
    Index tree = 0;
    Tree nodes;
};

/// Collective over the group. Puts the nodes of all the trees in their stored order, and gives each
/// rank a run of about equal length, in rank order. A tree is never gathered on one rank unless it
/// falls within that rank's run.
std::vector<TreeSlice> cut_into_slices(const Communicator& ranks, const Rules& rules,
                                       std::vector<SpreadTree> trees);

}  // namespace shoal::trees
