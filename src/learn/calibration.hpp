#pragma once

#include <array>

#include "learn/class_weights.hpp"
#include "parallel/per_thread.hpp"

namespace shoal {

/// Counts how often a class occurs among the rows that are given about the same probability of it.
class CalibrationCounter {
public:
    /// Tenths, with the first and the last cut further for rare classes and for sure models.
    static constexpr std::array edges{0.0, 0.001, 0.003, 0.01, 0.03, 0.1,  0.2,   0.3,   0.4, 0.5,
                                      0.6, 0.7,   0.8,   0.9,  0.97, 0.99, 0.997, 0.999, 1.0};

    /// It counts the last `curves` of the classes.
    CalibrationCounter(Index classes, Index curves, WeightUnit unit);

    /// Threads may call it at once. `probabilities` has a row for each of the block's.
    void add(const Block& block, const double* probabilities);

    /// Collective. Sets the group `calibration`: `edges`, and with a row for each curve and a
    /// column for each bin, its `rows`, their mean `predicted` probability, and the `observed`
    /// share.
    void finish(const Communicator& ranks, Record& metrics);

private:
    Index classes_;
    Index curves_;
    WeightUnit unit_;
    PerThread<std::vector<Index>> sums_;
};

}  // namespace shoal
