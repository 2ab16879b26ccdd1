#pragma once

#include <limits>

#include "learn/class_weights.hpp"
#include "learn/precision_recall.hpp"
#include "parallel/per_thread.hpp"

namespace shoal {

/// ROC and precision-recall curves from weighted histograms of the predicted probabilities, so that
/// no rows are sorted or gathered. Curves are one-vs-rest; with two classes, only the second has
/// one.
///
/// The order of the rows within a bin is unknown. If it could move an area by more than its
/// tolerance, the crowded bins are subdivided, and the rows must be added again.
class RocCounter {
public:
    /// With more classes, no curves are computed.
    static constexpr Index most_classes = 128;
    static constexpr double tolerance = 5e-4;

    /// That of the average precision, which is small for a rare class, and so goes by its size.
    static double precision_tolerance(double average) { return std::min(2e-3, average / 200); }

    RocCounter(Index classes, const ClassUnits& units);

    /// Threads may call it at once. `probabilities` has a row for each of the block's.
    void add(const Block& block, const double* probabilities);

    /// Collective, once all rows have been added. Returns whether they must be added again.
    bool end_pass(const Communicator& ranks);

    /// Sets `auc`, the mean area of the curves that have both positive and negative rows, and
    /// `roc`, with a row for each curve: the true positive rate at the false positive rates 0,
    /// 0.01, ... 1. Likewise `average_precision`, of the curves that have positive rows, and
    /// `precision_recall`: the precision at the recalls 0, 0.01, ... 1.
    void finish(Record& metrics) const;

    Index curves() const { return std::ssize(curves_); }

    /// One curve's histogram, after a pass.
    std::vector<RankedBin> ranked_bins(Index curve) const;

private:
    /// Probabilities are compared as their `ordered_bits`.
    struct Bin {
        Index negatives = 0;
        Index positives = 0;
        Index positive_rows = 0;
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
    void plan_cuts(std::vector<Vector> error_bounds, double allowed);
    bool refine_for_auc();
    bool refine_for_precision();
    Record roc_metrics() const;

    Index classes_;
    const ClassUnits& units_;
    std::vector<Curve> curves_;
    int fraction_bits_;
    Index first_bins_;
    bool is_first_pass_ = true;
    std::optional<PerThread<Bins>> parts_;
    std::optional<Record> roc_metrics_;  // set by the first pass after which the AUC is accurate
};

}  // namespace shoal
