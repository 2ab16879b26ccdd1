#pragma once

#include "shoal/core/matrix.hpp"

namespace shoal::embeddings {

/// A fitted factor model, in the units of the standardised columns.
struct Factors {
    Matrix loadings;
    Vector noise;
    double discrepancy = 0;  ///< log |Σ| + tr(Σ^-1 R)
    Index iterations = 0;
    bool converged = false;
};

/// No column's noise goes below this share of its variance.
constexpr double least_noise = 1e-5;

/// Maximum likelihood on a correlation matrix. For given noise, the best loadings come from an
/// eigenproblem (Jöreskog), so L-BFGS has only the noise to find.
Factors fit_factors(const Matrix& correlation, Index count, Index most_iterations);

/// Rotates towards loadings that are either large or near 0, with Kaiser's normalisation, so that
/// each column counts equally. The factors are returned by decreasing variance.
Matrix varimax(Matrix loadings);

}  // namespace shoal::embeddings
