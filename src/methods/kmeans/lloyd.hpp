#pragma once

#include "methods/kmeans/labelled_rows.hpp"
#include "shoal/run/context.hpp"
#include "shoal/table/table.hpp"

namespace shoal::kmeans {

struct Stop {
    Index iterations;
    double shift;  ///< The sum of the centres' squared moves at which they count as settled
};

struct Clustering {
    Matrix centers;
    std::vector<Index> sizes;  ///< Rows with a weight above 0
    Vector cluster_sse;
    std::vector<Index> moved;  ///< For each iteration, the rows that changed cluster
    bool converged = false;

    double sse() const;
    void serialize(Archive& archive);
};

/// Collective. Lloyd's iterations from a start. The sizes and errors are those of the final
/// centres.
Clustering lloyd(Context& context, const Table& table, const Matrix& start, const Stop& stop,
                 const LabelledRows* pinned = nullptr);

}  // namespace shoal::kmeans
