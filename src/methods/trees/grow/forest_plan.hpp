#pragma once

#include "methods/trees/grow/training.hpp"

namespace shoal::trees {

/// The default `--min-leaf`. Averaging takes the noise out of small leaves, but nothing restores
/// the extremes that a large leaf has flattened.
inline Index default_forest_leaf(const Schema& schema) {
    return schema.classes() > 0 ? 1 : 2;
}

/// How a forest's trees are grown. None of it changes them.
struct ForestPlan {
    Index groups = 1;              ///< Of ranks, each with all rows and some of the trees
    bool shares_all_rows = false;  ///< Whether each machine has one copy, for all its ranks
    bool whole_trees = false;      ///< Whether each core grows trees of its own
    Index batch = 1;               ///< The trees that all groups together grow at a time
    Index wave_samples = 0;        ///< What a rank has in transit, if trees are grown together

    // A rank's memory.
    Index vote_bytes = 0;     ///< For out-of-bag rows and votes in transit
    Index store_bytes = 0;    ///< For finished trees
    Index restore_bytes = 0;  ///< For applying the trees of a checkpoint

    /// The trees of the batch that begins with tree `first`. The batches are of about one size.
    Range batch_from(Index first, Index trees) const;
};

/// Collective. Logs its choice, and throws an `Error` if the layout that was asked for cannot be
/// had.
ForestPlan plan_forest(const Context& context, const CodedTable& coded, const Rules& rules,
                       const Forest::Options& options);

/// What a rank needs to grow one tree at a time on its own rows, and what it would take besides,
/// given room.
Footprint forest_footprint(const EncodedOutline& table, const Forest::Options& options);

}  // namespace shoal::trees
