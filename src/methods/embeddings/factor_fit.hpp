#pragma once

#include "shoal/core/matrix.hpp"

namespace shoal::embeddings {

/// In the units of the standardised columns.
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

/// Kaiser's rotation towards loadings that are either large or near 0, with each column counting
/// alike. The factors come in the order of their variance.
Matrix varimax(Matrix loadings);

}  // namespace shoal::embeddings
