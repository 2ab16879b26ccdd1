#include "core/radix_sort.hpp"

#include <cmath>

#include "support/data.hpp"

namespace shoal::test {

TEST(RadixSort, SortsDoublesAndWidenedFloatsOfBothSigns) {
    const Matrix x = normal_rows(3000, 1, 7);
    Vector doubles{HUGE_VAL, 0, -HUGE_VAL, 5e-324, -5e-324, 1e300, 0};
    Vector floats;
    for (Index i = 0; i < x.rows(); ++i) {
        doubles.push_back(x(i, 0));
        floats.push_back(static_cast<float>(x(i, 0)));
    }
    for (Vector values : {doubles, floats, Vector{2, -1, 4}, Vector{0, 0}, Vector()}) {
        Vector expected = values;
        std::ranges::sort(expected);
        radix_sort(values);
        EXPECT_EQ(values, expected);
    }
}

}  // namespace shoal::test
