#include <cmath>
#include <numeric>

#include "kernels/algebra/triangle.hpp"
#include "kernels/on_each_target.hpp"
#include "kernels/trees/node_rows.hpp"

namespace shoal::test {

using RowKernels = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(Targets, RowKernels, OnEachTarget::cases());

TEST_P(RowKernels, ANodesRowsAreSummedAndDealtAsInPlainCode) {
    const Matrix y = normal_rows(1000, 1);
    std::vector<std::uint8_t> codes(1003);
    for (Index i = 0; i < 1000; ++i) codes[i] = static_cast<std::uint8_t>(Random(1).below(256, i));
    for (const std::uint32_t step : {1U, 7U}) {
        std::vector<std::uint32_t> rows;
        for (std::uint32_t row = 5; row < 1000; row += step) rows.push_back(row);
        std::vector<Index> words(rows.size());
        kernels::pack_with_counts(y.data(), rows, {0.3, 0.125, 0x1p34}, 14, words.data());
        Index sum = 0;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const Index amount = std::llrint((y(rows[i], 0) - 0.3) * 0x1p31);
            ASSERT_EQ(words[i], amount * 16384 + 1);
            sum += amount;
        }
        EXPECT_EQ(kernels::sum_in_fixed_point(y.data(), rows, {0.3, 0.125, 0x1p34}), sum);

        std::vector<std::uint32_t> expected = rows;
        const auto middle = std::stable_partition(
            expected.begin(), expected.end(),
            [&](std::uint32_t row) { return codes[row] < 99 || codes[row] == 255; });
        EXPECT_EQ(kernels::deal_rows(rows, codes.data(), 99, 255), middle - expected.begin());
        EXPECT_EQ(rows, expected);
    }
    // Counts 1, 0, 2, 3 and sums 6, 0, 2, -3. With two rows a side, only the middle cut is left.
    const std::vector<Index> bins{1, 6, 0, 0, 2, 2, 3, -3};
    const std::vector<Index> totals{6, 5};
    EXPECT_EQ(kernels::best_merit({bins.data(), 4}, totals, {1}), 31 * 31 / 5.0);
    EXPECT_EQ(kernels::best_merit({bins.data(), 4}, totals, {2}), 33 * 33 / 9.0);
    EXPECT_EQ(kernels::best_merit({bins.data(), 4}, totals, {4}), -1);

    // The weights 5, 0, 1, 2 and a ridge of 1: the cuts give (6, 6) against (4, -1), and (7, 8)
    // against (3, -3).
    const std::vector<Index> weighted{1, 6, 5, 0, 0, 0, 2, 2, 1, 3, -3, 2};
    const std::vector<Index> with_weight{6, 5, 8};
    EXPECT_EQ(kernels::best_merit({weighted.data(), 4}, with_weight, {.ridge = 1}), 45 * 45 / 21.0);
    EXPECT_EQ(
        kernels::best_merit({weighted.data(), 4}, with_weight, {.least_weight = 3, .ridge = 1}),
        30 * 30 / 24.0);

    // The same in compact bins, whose weights are eight times as large.
    const std::vector<Index> compact{6, 41, 0, 0, 2, 10, -3, 19};
    EXPECT_EQ(kernels::best_merit({compact.data(), 4, false, 3}, std::vector<Index>{6, 5, 64},
                                  {.ridge = 8}),
              45 * 45 / 21.0);

    // Missing values do best beside the first bin: 15 against -10, with three rows a side.
    const std::vector<Index> gaps{1, 6, 3, -10, 2, 9};
    EXPECT_EQ(kernels::best_merit({gaps.data(), 3, true}, totals, {}), 75 * 75 / 9.0);
}

TEST_P(RowKernels, MergedTrianglesFactorTheRowsCrossProducts) {
    // Short rows; long ones that are fewer than the columns; and more of them.
    for (const auto& shape : {std::pair<Index, Index>{150, 72}, {100, 221}, {260, 200}}) {
        const Index n = shape.first;
        const Index order = shape.second;
        Matrix x = normal_rows(n, order - 2);
        for (Index i = 0; i < n; ++i) {
            x(i, 3) = 0;
            x(i, 9) = x(i, 5);
        }
        const Matrix y = normal_rows(n, 1, 3);
        Vector weights(n);
        std::iota(weights.begin(), weights.end(), 0.0);
        std::vector<std::int32_t> all(n);
        std::iota(all.begin(), all.end(), 0);
        Vector first(order * (order + 1) / 2);
        Vector second = first;
        const Rows rows = stored(x);
        kernels::add_to_triangle({rows, y.values(), weights, std::span(all).first(31)},
                                 first.data());
        kernels::add_to_triangle({rows, y.values(), weights, std::span(all).subspan(31)},
                                 second.data());
        kernels::merge_triangles(order, first.data(), second.data());
        const auto entry = [&](Index i, Index j) {
            return j == 0 ? 1 : j + 1 == order ? y(i, 0) : x(i, j - 1);
        };
        for (Index a = 0; a < order; ++a) {
            for (Index b = a; b < order; ++b) {
                double difference = 0;
                for (Index i = 0; i < n; ++i) difference += weights[i] * entry(i, a) * entry(i, b);
                for (Index i = 0; i <= a; ++i)
                    difference -= first[kernels::triangle_row(order, i) + a] *
                                  first[kernels::triangle_row(order, i) + b];
                ASSERT_NEAR(difference, 0, 1e-8) << a << ' ' << b;
            }
        }
    }
}

}  // namespace shoal::test
