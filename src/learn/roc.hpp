#pragma once

#include <limits>

#include "learn/class_weights.hpp"
#include "parallel/per_thread.hpp"

namespace shoal {

/// ROC curves from weighted histograms of the predicted probabilities, so that no rows are sorted
/// or gathered. Curves are one-vs-rest; with two classes, only the second has one.
///
/// Rows that share a bin count as ties. If that could move the AUC by more than `tolerance`, the
/// crowded bins are subdivided, and the rows must be added again.
class RocCounter {
public:
    /// With more classes, no curves are computed.
    static constexpr Index most_classes = 128;
    static constexpr double tolerance = 5e-4;

    RocCounter(Index classes, const ClassUnits& units);

    /// Threads may call it at once. `probabilities` has a row for each of the block's.
    void add(const Block& block, const double* probabilities);

    /// Collective, once all rows have been added. Returns whether they must be added again.
    bool end_pass(const Communicator& ranks);

    /// Sets `auc`, the mean area of the curves that have both positive and negative rows, and
    /// `roc`, with a row for each curve: the true positive rate at the false positive rates 0,
    /// 0.01, ... 1.
    void finish(Record& metrics) const;

private:
    /// Probabilities are compared as their `ordered_bits`.
    struct Bin {
        Index negatives = 0;
        Index positives = 0;
        Index least = std::numeric_limits<Index>::max();
        Index most = std::numeric_limits<Index>::min();
    };
    using Bins = std::vector<Bin>;

    /// A bin that the present pass cuts into parts of equal width.
    struct Cut {
        Index least;
        Index most;
        Index width;
        Index first_part;  // an index into `parts_`, which serves all curves
    };

    struct Curve {
        Bins bins;  // the non-empty bins, in ascending order
        std::vector<Cut> cuts;
        Range parts;

        /// The weight of the other classes' rows, and of the class's own.
        std::pair<double, double> totals() const;
        /// For each bin: the most that the order of its rows could move the area.
        Vector error_bounds() const;
        double trace(std::span<double> rates) const;
    };

    Index first_bin_of(double probability) const;
    Index part_of(const Curve& curve, double probability) const;
    Bins sum_parts(const Communicator& ranks);
    void plan_cuts();

    Index classes_;
    const ClassUnits& units_;
    std::vector<Curve> curves_;
    int fraction_bits_;
    Index first_bins_;
    bool is_first_pass_ = true;
    std::optional<PerThread<Bins>> parts_;
};

}  // namespace shoal
