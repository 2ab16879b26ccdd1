#pragma once

#include "methods/linear/thinning.hpp"

namespace shoal::linear {

/// Half the penalised deviance of a logistic model, and its derivatives. The parameters are, for
/// each score, its value at the terms' means and then its coefficients.
class Likelihood {
public:
    /// `score_of` has each class's score, or -1 for a class that scores 0 or has no rows.
    Likelihood(const Table& terms, std::vector<Index> score_of, Vector means, double ridge,
               bool has_reference);

    Index scores() const { return scores_; }
    Index parameters() const { return scores_ * (1 + terms_.columns()); }

    struct Derivatives {
        double value = 0;
        double deviance = 0;  ///< Without the penalty
        double misses = 0;    ///< The weight of the rows whose own class gets about ½ or less
        Vector gradient;
        Matrix hessian;
    };

    /// Collective. Only the root gets the result. Only the Hessian is summed over `hessian_rows`.
    Derivatives at(const Vector& point, const Thinning& hessian_rows) const;

    /// The length of the partial sums that `at` reduces.
    static Index partial_size(Index terms, Index scores, bool with_hessian);

private:
    Derivatives assemble(const Vector& sums, const Vector& point, bool with_hessian) const;
    void fill_hessian(std::span<const double> scatters, Matrix& hessian) const;
    void set_residuals(const Block& block, Range rows, double* scores, Index stride, double* shares,
                       double* losses) const;
    void set_binary_residuals(const Block& block, Range rows, double* scores, double* shares,
                              double* losses) const;
    void add_scatters(const Block& block, const Thinning& thinning, const double* shares,
                      Partial scatters) const;

    const Table& terms_;
    std::vector<Index> score_of_;
    Index scores_;
    Vector means_;
    double ridge_;
    bool has_reference_;
};

}  // namespace shoal::linear
