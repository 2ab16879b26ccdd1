#pragma once

#include <mutex>

#include "shoal/core/random.hpp"
#include "shoal/learn/row_sample.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// Takes a `RowSample` while a table's rows are written, so that it costs no extra pass. It cuts
/// the rows into equal ranges, and picks one at random from each.
class RowSampler {
public:
    RowSampler(const Table& table, const Random& random, bool keeps_features);

    /// Wraps `map` so that this sampler records the outputs of the picked rows.
    RowMap watching(RowMap map);

    /// Collective, once the map has seen all rows. The contents of `/sample`.
    Record finish() const;

private:
    bool is_picked(Index row) const;
    void take(const Block& block, const RowOutputs& out);

    const Table& table_;
    Random random_;
    bool keeps_features_;
    Index stride_;
    // Each plotted output, with its index in the map.
    std::vector<std::pair<Index, RowOutput>> watched_;
    std::mutex mutex_;
    std::map<Index, Vector> entries_;  // by row
};

}  // namespace shoal
