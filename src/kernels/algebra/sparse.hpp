#pragma once

#include "kernels/distance/neighbors.hpp"
#include "kernels/simd/padded.hpp"
#include "shoal/core/sparse_rows.hpp"

// Kernels for sparse rows, whose cost grows with the stored entries. Empty weights mean ones.

namespace shoal::kernels {

/// Writes offset + x A for each row x. A has a row for each column of x.
void sparse_product(const SparseRows& rows, const Padded<double>& a, std::span<const double> offset,
                    double* images);

/// As `column_moments` does for dense rows.
double sparse_column_moments(const SparseRows& rows, std::span<const double> weights, double* mean,
                             double* squares);

/// As a `NeighborSearch` does, for the Euclidean or the cosine metric, from inner products in
/// double.
void offer_sparse_neighbors(const Metric& metric, const SparseRows& queries, Range which,
                            const SparseRows& rows, const double* limits, const Offer& offer);

/// Dense centres, laid out for sparse rows.
class SparseCenters {
public:
    explicit SparseCenters(const Matrix& centers);

    /// Each row's nearest centre, the first among equals, and its squared distance.
    void find_nearest(const SparseRows& rows, std::int32_t* labels, double* distances) const;

    /// Each row's squared distance to the centre that `labels` gives it. Unlike the one above, it
    /// comes from the differences, and so keeps its digits where a row lies close to its centre.
    void squared_distances(const SparseRows& rows, const std::int32_t* labels,
                           double* distances) const;

private:
    /// A sum in twice the precision of a double.
    struct LongSum {
        double high = 0;
        double low = 0;

        void add(double value);
    };

    Padded<double> minus_twice_;  // p x k
    Vector squares_;
    std::vector<LongSum> long_squares_;
    std::vector<Index> entries_;  // how many of each centre's values are not 0
};

}  // namespace shoal::kernels
