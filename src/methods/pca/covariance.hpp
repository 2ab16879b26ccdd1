#pragma once

#include "algebra/spread_basis.hpp"
#include "methods/pca/spectrum.hpp"

namespace shoal::pca {

/// The covariance matrix of a table's scaled columns, divided by its trace. It is never formed: a
/// product with it is a pass over the table.
class Covariance {
public:
    /// `columns` describes the table's, whose rows weigh `weight` in all. `layout` tells how the
    /// vectors are spread over the ranks.
    Covariance(const Table& table, const Spectrum& columns, double weight,
               const SpreadBasis& layout);

    /// The memory of a product with a block of this width.
    static Index bytes(const Table& table, Index width);

    /// What the matrix was divided by.
    double trace() const { return trace_; }

    /// Whether the table is of floats, and of a range in which their products keep their digits.
    bool suits_float() const;

    /// Collective. A `BlockLanczos::Multiply`, which works in the given precision.
    void multiply(Precision precision, const double* block, double* images);

private:
    template <class T>
    void multiply_in(const double* block, double* images);

    const Table& table_;
    const Spectrum& columns_;
    const SpreadBasis& layout_;
    double divisor_;
    double trace_;
    Vector factors_;  // for each centred column, what scales it; 0 for a constant one
    Buffer<double> own_;
    Buffer<double> whole_;
};

}  // namespace shoal::pca
