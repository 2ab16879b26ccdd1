#pragma once

#include "methods/trees/grow/training.hpp"

namespace shoal::trees {

/// The default `--min-leaf`. Averaging takes the noise out of small leaves, but nothing restores
/// the extremes that a large leaf has flattened.
inline Index default_forest_leaf(const Schema& schema) {
    return schema.classes() > 0 ? 1 : 2;
}

/// How the work on a forest is divided. No choice here changes the trees.
struct ForestPlan {
    Index groups = 1;              ///< Groups of ranks; each has all rows and grows some trees
    bool shares_all_rows = false;  ///< Whether a machine's ranks share one copy of all rows
    bool whole_trees = false;      ///< Whether each core grows trees of its own
    Index batch = 1;               ///< The trees that all groups together grow at a time
    /// The samples that a rank sends at a time, unless `whole_trees`.
    Index wave_samples = 0;

    // How a rank's memory is divided.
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

/// The least memory that a rank needs, which is for one tree at a time on its own rows, and how
/// much more it could put to use.
Footprint forest_footprint(const EncodedOutline& table, const Forest::Options& options);

}  // namespace shoal::trees
