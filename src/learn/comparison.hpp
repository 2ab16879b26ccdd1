#pragma once

#include <array>

#include "shoal/core/record.hpp"
#include "shoal/learn/plots.hpp"
#include "shoal/learn/summary.hpp"

namespace shoal {

/// How two models did on the same rows. For a regression, a model is "right" on a row where its
/// loss is no larger than the other's.
struct PairedCounts {
    /// Both right, only A, only B, neither.
    std::array<Index, 4> cells{};
    bool is_regression = false;
};

/// Sets `table`, and the exact sign test's `p_one_sided` (B is better) and `p_two_sided`.
Record sign_test(const PairedCounts& counts);

/// `metrics` holds the result of `sign_test`, and `a`, `b`, `a_scored_on` and `b_scored_on`. Unless
/// an earlier release made them, they also hold that of `loss_difference`.
void summarize_comparison(const Record& metrics, Summary& summary);

void plot_comparison(const Record& metrics, Plots& plots);

}  // namespace shoal
