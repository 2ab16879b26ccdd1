#pragma once

#include "methods/trees/model/spread_tree.hpp"
#include "run/spread_spool.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal::trees {

/// The finished trees of a forest, in their stored form. Each rank holds the slices that it was
/// given, until it writes them to the result. The store is part of the forest's checkpoint.
class ForestStore {
public:
    /// Slices past `memory` bytes wait in files.
    ForestStore(const Context& context, Communicator ranks, Index classes, Index memory);

    Index size() const { return outline_.trees(); }

    /// Collective. Appends `trees` trees, which the slices of all ranks make up in rank order.
    /// `TreeSlice::tree` is 0 for the first of the new trees.
    void append(Index trees, std::vector<TreeSlice> slices);

    /// The trees so far. With several ranks, each rank holds only its own runs of the arrays.
    TreeEnsemble ensemble() const;

    SpreadSpool& spool() { return *spool_; }
    void serialize(Archive& archive);

private:
    Communicator ranks_;
    TreeEnsemble outline_;  // with no arrays
    std::shared_ptr<SpreadSpool> spool_;
};

/// Collective. Gives every rank all of an ensemble's arrays.
void gather_arrays(const Communicator& ranks, TreeEnsemble& ensemble);

}  // namespace shoal::trees
