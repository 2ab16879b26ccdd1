#pragma once

#include "shoal/methods/linear.hpp"

namespace shoal::linear {

struct LogisticSolution {
    LogisticRegression::Model model;  ///< Without the names of its terms
    std::vector<Index> kept;          ///< The terms that do not depend on earlier ones
    Index iterations = 0;
    bool converged = true;
    double deviance = 0;
    double null_deviance = 0;
    bool separated = false;
    std::vector<Index> diverging;  ///< The terms that separate, if they are known

    void serialize(Archive& archive);
};

/// Collective. Newton's method if the Hessian is small. Otherwise L-BFGS, preconditioned by the
/// terms' scatter matrix, which bounds the Hessian (Böhning, 1992).
LogisticSolution fit_logistic(Context& context, const Table& terms,
                              const LogisticRegression::Options& options);

Index logistic_bytes(const Table& table, Index terms);

}  // namespace shoal::linear
