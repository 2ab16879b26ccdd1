#pragma once

#include <map>
#include <mutex>

#include "parallel/orderless_sums.hpp"
#include "shoal/core/random.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// Takes what a summary and a report need of the SHAP values while they are written, so that it
/// costs no further pass.
class ContributionDigest {
public:
    /// Collective. The table must outlive this object.
    ContributionDigest(const Table& table, Index scores, const Random& random);

    static Index bytes_for(const Table& table, Index scores);

    /// Wraps an explainer's map, so that this object sees its outputs.
    RowMap watching(RowMap map);

    /// Collective, once the map has seen all rows. The weighted mean of each contribution's
    /// absolute value, as columns x scores.
    Matrix mean_sizes() const;

    /// Collective, likewise. The contents of `/sample`: some `rows`, and for the `columns` that
    /// matter most the rows' `values`, and their `contributions` to the `score` that each moves
    /// most.
    Record sample() const;

private:
    void take(const Block& block, const double* contributions);

    const Table& table_;
    Index scores_;
    double weight_;
    Random random_;
    Index stride_;  // one row of every so many is sampled

    std::mutex mutex_;
    std::vector<bool> is_seen_;  // for each of this rank's blocks, since CSV is made in two passes
    OrderlessSums sizes_;
    std::map<Index, Vector> sampled_;  // by row: its values, and then its contributions
};

/// The places of the `most` largest values, the largest first.
std::vector<Index> largest_first(std::span<const double> values, Index most);

/// The sum of each row.
Vector row_sums(const Matrix& matrix);

}  // namespace shoal
