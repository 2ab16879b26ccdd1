#pragma once

#include "shoal/learn/row_sample.hpp"

namespace shoal {

/// The plane for a scatter plot: the first two principal components of the sampled rows, or the
/// columns themselves if there are at most two.
struct Plane {
    /// The sample has the schema's features, and two rows or more.
    Plane(const RowSample& sample, const Schema& schema);

    Matrix places(const Matrix& rows) const;

    Vector center;
    Matrix axes;
    std::vector<std::string> titles;
    Matrix sampled;  ///< The coordinates of the sample's rows
};

}  // namespace shoal
