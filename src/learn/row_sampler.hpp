#pragma once

#include <mutex>

#include "shoal/core/random.hpp"
#include "shoal/io/input.hpp"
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
    /// With the input of the table, they include the rows' dates and any known label.
    Record finish(const Input* input = nullptr) const;

private:
    /// The block's rows that are picked, if the ranges have this length.
    std::vector<Index> picks_in(const Block& block, Index stride) const;
    bool watches(std::string_view output) const;
    void take(const Block& block, const RowOutputs& out);
    void take_for_timeline(const Block& block, const RowOutputs& out);
    RowSample gather() const;
    std::optional<Timeline> gather_timeline(const Input& input) const;

    const Table& table_;
    Random random_;
    bool keeps_features_;
    Index stride_;
    Index timeline_stride_;
    // Each plotted output, with its index in the map.
    std::vector<std::pair<Index, RowOutput>> watched_;
    std::mutex mutex_;
    std::map<Index, Vector> entries_;           // by row
    std::map<Index, Vector> timeline_entries_;  // the same, with only the cluster or the scores
};

}  // namespace shoal
