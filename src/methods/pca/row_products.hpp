#pragma once

#include "methods/pca/spectrum.hpp"
#include "table/rows/column_strips.hpp"

namespace shoal::pca {

/// The inner products Z Z' of a table's centred, scaled and weighted rows. They have the same
/// eigenvalues as its covariance, and here are divided by their sum, so that they suit any units.
/// Each rank holds a share of the columns of Z. All calls are collective.
class RowProducts {
public:
    RowProducts(const Table& table, const Scaling& scaling);

    /// With products of up to `width` vectors.
    static Index bytes(const Table& table, Index width);
    static Index bytes_of_triangle(const Table& table);

    /// All but the variances and the components.
    const Spectrum& columns() const { return columns_; }

    /// Z Z' as a packed triangle, on the root.
    Vector triangle() const;

    /// Z Z' U, with products in this precision. The rows of U are whole cache lines of floats.
    Matrix times(const Matrix& u, Precision precision) const;

    /// The components that these eigenvectors of Z Z' stand for. Both are one a row.
    Matrix components(const Matrix& eigenvectors, Precision precision) const;

private:
    /// This rank's columns of the components, as rows, and not yet scaled.
    Matrix own_loadings(const Matrix& eigenvectors, Precision precision) const;
    /// Collective. By Cholesky QR. Returns false, with nothing changed, if that would lose digits.
    bool orthonormalize(Matrix& loadings) const;

    /// Gives each column the mean 0 and the length 1, and returns the moments that they had.
    ColumnMoments standardize();

    const double* factors_of(Index strip) const;

    const Table& table_;
    ColumnStrips strips_;
    Spectrum columns_;
    Vector factors_;  // that turn each standardised column into that of Z; zeros past the last
};

}  // namespace shoal::pca
