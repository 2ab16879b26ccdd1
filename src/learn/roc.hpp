#pragma once

#include "shoal/core/record.hpp"

namespace shoal {

/// ROC curves from counts of the predicted probabilities in fine bins, so that nothing is sorted or
/// gathered. Each class stands against the rest; of two classes, only the second.
class RocCounter {
public:
    /// Past this there are no curves.
    static constexpr Index most_classes = 128;

    explicit RocCounter(Index classes);

    /// The number of counters.
    Index size() const { return 2 * curves_ * bins_; }
    void add(const double* probabilities, Index actual, Index* counts) const;

    /// Sets `auc`, the mean area of the curves that have rows on both sides, and `roc`, with a row
    /// for each curve: the true positive rate at the false positive rates 0, 0.01, ... 1.
    void finish(std::span<const Index> counts, Record& metrics) const;

private:
    Index bin_of(double probability) const;

    Index classes_;
    Index curves_;
    int fraction_bits_;
    Index bins_;
};

}  // namespace shoal
