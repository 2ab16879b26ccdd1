#include "learn/plots/plane.hpp"

#include <numeric>

#include "support/data.hpp"

namespace shoal::test {

TEST(Plane, SparseRowsLieWhereTheirDenseCopiesDo) {
    RowSample dense{.rows = std::vector<Index>(60), .features = blobs(60, 90, 3)};
    std::iota(dense.rows.begin(), dense.rows.end(), 0);
    for (double& value : dense.features.values()) value = value > 2 ? value : 0;
    const RowSample sparse{.rows = dense.rows, .sparse = SparseRows::of(dense.features.view())};

    const Schema schema = Schema::numbers(90, Precision::float64);
    const Plane expected(dense, schema);
    const Plane found(sparse, schema);
    EXPECT_EQ(found.titles, expected.titles);
    EXPECT_LT(largest_difference(found.sampled.values(), expected.sampled.values()), 1e-9);
    EXPECT_LT(largest_difference(found.places(dense.features).values(), found.sampled.values()),
              1e-9);
}

}  // namespace shoal::test
