#pragma once

#include <mutex>

#include "shoal/core/random.hpp"
#include "shoal/learn/row_sample.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// Takes a `RowSample` while a table's rows are written, so that it costs no pass. The input is cut
/// into equal runs, and the seed picks one row of each.
class RowSampler {
public:
    RowSampler(const Table& table, const Random& random, bool keeps_features);

    /// The same map, which also hands its picked rows to this.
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
    std::vector<std::pair<Index, RowOutput>> watched_;  // with its place among the outputs
    std::mutex mutex_;
    std::map<Index, Vector> entries_;  // by row
};

}  // namespace shoal
