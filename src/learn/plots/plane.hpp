#pragma once

#include "shoal/learn/row_sample.hpp"

namespace shoal {

/// The first two principal components of the sampled rows, or the columns themselves if there are
/// no more.
struct Plane {
    /// The sample has the schema's features, and two rows or more.
    Plane(const RowSample& sample, const Schema& schema);

    Matrix places(const Matrix& rows) const;

    Vector center;
    Matrix axes;
    std::vector<std::string> titles;
    Matrix sampled;  ///< The places of the sample's rows
};

}  // namespace shoal
