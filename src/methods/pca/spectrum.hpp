#pragma once

#include "shoal/run/context.hpp"
#include "statistics/moments.hpp"

namespace shoal::pca {

struct Scaling {
    bool standardize = false;
    Vector weights;  ///< Each column is multiplied by the square root of its weight
};

/// A view of a table whose blocks are dense, even if its own are sparse.
class DenseTable {
public:
    explicit DenseTable(const Table& table);
    const Table& operator*() const { return dense_ ? *dense_ : table_; }

private:
    const Table& table_;
    std::unique_ptr<Table> dense_;
};

/// The leading eigenpairs of the covariance of a table's scaled columns.
struct Spectrum {
    Vector mean;
    Vector scale;      ///< What each column was divided by
    Vector deviation;  ///< Each column's standard deviation after scaling
    Vector variances;  ///< Largest first
    Matrix components;
    /// The rows' weights sum to under 2, too little to divide by n - 1.
    bool weights_too_small = false;

    /// All but the variances and the components.
    static Spectrum of_columns(const ColumnMoments& moments, const Scaling& scaling,
                               Precision precision);

    double total_variance() const;
    void serialize(Archive& archive);
};

/// How many components to keep: `fixed` if it is set, or else what `choose` picks from all the
/// eigenvalues and their total.
struct CountRule {
    std::optional<Index> fixed;
    std::function<Index(const Vector& variances, double total)> choose;
};

/// Collective. One pass for the p-by-p scatter matrix, which some of the ranks decompose.
Spectrum by_scatter_matrix(Context& context, const Table& table, const Scaling& scaling,
                           const CountRule& count);
Index scatter_matrix_bytes(const Table& table);

}  // namespace shoal::pca
