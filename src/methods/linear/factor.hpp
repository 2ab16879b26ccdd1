#pragma once

#include "shoal/table/table.hpp"

namespace shoal::linear {

/// The R of the QR decomposition of the weighted rows [1, x, y]. It holds all that least squares
/// needs of them, and loses none of the digits that X'X would.
class Factor {
public:
    Factor() = default;
    /// No values stand for no rows.
    explicit Factor(Index terms, std::span<const double> values = {});

    static Index size_for(Index terms) { return (terms + 2) * (terms + 3) / 2; }

    Index terms() const { return terms_; }
    double operator()(Index i, Index j) const;

    /// The sum of the weights.
    double weight() const { return (*this)(0, 0) * (*this)(0, 0); }
    /// Of a term, or with `terms()` of the target.
    double mean(Index term) const { return (*this)(0, 1 + term) / (*this)(0, 0); }
    /// The sum of squares of that, about its mean or about 0.
    double squares(Index term, bool centred) const;

    double rss(double intercept, std::span<const double> coefficients) const;

    void merge(const Factor& other);
    /// Adds the rows that make a ridge of least squares.
    void add_ridge(double penalty);
    /// Takes a term out, or with -1 the constant, which leaves zeros in its row and its column.
    void remove(Index term);

    void serialize(Archive& archive);

private:
    double& at(Index i, Index j);

    Index terms_ = 0;
    Vector values_;
};

/// Says which of some factors each row of a block belongs to.
using FindParts = std::function<void(const Block&, std::int32_t* parts)>;

/// Collective. The factors of so many parts of a table's rows, from one pass. Throws an `Error` if
/// no row has weight, or a column's squares overflow.
std::vector<Factor> factors_of(const Table& table, Index parts = 1,
                               const FindParts& find_parts = {});

/// The centred problem, with its ridge, on the terms that do not depend on those before them. With
/// no intercept nothing is centred, and `means` are zeros.
struct LeastSquares {
    /// `precision` is that of the rows, whose rounding must not pass for information.
    LeastSquares(Factor factor, double ridge, Precision precision, bool no_intercept);

    /// With zeros for the terms that are not kept.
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
