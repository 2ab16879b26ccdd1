#pragma once

#include "shoal/table/table.hpp"

namespace shoal::linear {

/// The R of the QR decomposition of the weighted rows [1, x, y]. It holds all that least squares
/// needs of them, and loses none of the digits that X'X would.
class Factor {
public:
    Factor() = default;
    /// With empty `values`, the factor of no rows.
    explicit Factor(Index terms, std::span<const double> values = {});

    static Index size_for(Index terms) { return (terms + 2) * (terms + 3) / 2; }

    Index terms() const { return terms_; }
    double operator()(Index i, Index j) const;

    /// The sum of the weights.
    double weight() const { return (*this)(0, 0) * (*this)(0, 0); }
    /// The weighted mean of a term, or of the target if `term` is `terms()`.
    double mean(Index term) const { return (*this)(0, 1 + term) / (*this)(0, 0); }
    /// The weighted sums of squares of the terms and the target, about their means or about 0.
    Vector squares(bool centred) const;

    double rss(double intercept, std::span<const double> coefficients) const;

    void merge(const Factor& other);
    /// Adds a row with √penalty for each term, which turns least squares into ridge regression.
    void add_ridge(double penalty);
    /// Takes a term out, or with -1 the constant, which leaves zeros in its row and its column.
    void remove(Index term);

    void serialize(Archive& archive);

private:
    double& at(Index i, Index j);

    Index terms_ = 0;
    Vector values_;
};

/// Past this many numbers in a partial, or in the folds' coefficients, cross-validation fits each
/// fold alone.
constexpr Index most_shortcut_values = Index{1} << 22;

/// What `factors_of` holds for one part, besides its partials.
Index factoring_bytes(const Table& table, Index terms);

/// For `Footprint::bytes_for_folds`.
std::function<Index(Index, Index)> fold_factors_bytes(const Table& table, Index terms);

/// Writes the part that each row of a block belongs to. Each part gets its own factor.
using FindParts = std::function<void(const Block&, std::int32_t* parts)>;

/// Calls `use` with the places in the block of each part's rows.
void for_each_part(const Block& block, Index parts, const FindParts& find_parts,
                   const std::function<void(Index part, std::span<const std::int32_t>)>& use);

/// Collective. One factor for each of `parts` parts of the rows. That takes one pass, or two if
/// `factors_by_scatter` is tried in vain. Throws an `Error` if no row has weight,
/// or a column's squares overflow.
std::vector<Factor> factors_of(const Table& source, Index parts = 1,
                               const FindParts& find_parts = {});

/// All that a fit's table of coefficients and its scores are made of.
struct Estimates {
    double intercept = 0;
    Vector coefficients;
    std::vector<Index> kept;  ///< The terms that do not depend on earlier ones
    Vector variances;  ///< For a residual variance of 1. The intercept's first; NaN for no estimate
    double rss = 0;

    double weight = 0;
    double centred_squares = 0;  ///< Of the target, about its mean
    double raw_squares = 0;      ///< And about 0
};

/// The least-squares or ridge solution on centred terms. Terms that are linearly dependent on
/// earlier ones are dropped. With no intercept nothing is centred, and `means` are zeros.
struct LeastSquares {
    /// `precision` is that of the rows. It sets the threshold for dependence, so that their
    /// rounding error does not make a term look independent.
    LeastSquares(Factor factor, double ridge, Precision precision, bool no_intercept);

    /// Expands a vector over the kept terms to one over all terms, with zeros for the dropped ones.
    Vector spread(const Vector& on_kept) const;
    /// The inverse of `r`, as terms by kept terms.
    Matrix inverse() const;

    std::vector<Index> kept;
    Matrix r;  ///< R'R is the scatter matrix of the kept terms, plus the ridge
    Vector means;
    double intercept = 0;
    Vector coefficients;
};

}  // namespace shoal::linear
