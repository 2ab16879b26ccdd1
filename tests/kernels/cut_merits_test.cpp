#include "kernels/trees/gini.hpp"

#include "kernels/on_each_target.hpp"

namespace shoal::test {
namespace {

using kernels::LabelledRow;

/// By cut.
Vector plain_merits(std::span<const LabelledRow> rows, Index classes, const std::uint8_t* codes) {
    Vector merits(256);
    for (int cut = 1; cut < 256; ++cut) {
        Matrix sides(2, classes);
        for (const LabelledRow& row : rows)
            sides(codes[row.row] < cut ? 0 : 1, row.label) += row.draws;
        std::array<double, 2> draws{};
        std::array<double, 2> squares{};
        for (Index side = 0; side < 2; ++side) {
            for (Index c = 0; c < classes; ++c) {
                draws.at(side) += sides(side, c);
                squares.at(side) += sides(side, c) * sides(side, c);
            }
        }
        if (draws[0] > 0 && draws[1] > 0)
            merits[cut] = squares[0] / draws[0] + squares[1] / draws[1];
    }
    return merits;
}

}  // namespace

using GiniKernel = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(Targets, GiniKernel, OnEachTarget::cases());

TEST_P(GiniKernel, MeritsAreWithinTheirStatedError) {
    // More columns than are fetched at once, with one code, a few tied ones, or all 256.
    constexpr Index columns = 35;
    constexpr std::array code_counts{1, 2, 7, 256};
    for (const auto& [count, classes] : {std::pair<Index, Index>{2, 2},
                                         {17, 3},
                                         {48, 2},
                                         {49, 2},
                                         {96, 96},
                                         {97, 10},
                                         {5000, 40}}) {
        std::vector<LabelledRow> rows;
        std::vector<float> totals(classes);
        for (Index i = 0; i < count; ++i) {
            rows.push_back({static_cast<std::uint32_t>(2 * i),
                            static_cast<std::uint16_t>(i % classes),
                            static_cast<std::uint16_t>(1 + Random(1).below(4, i))});
            totals[i % classes] += static_cast<float>(rows.back().draws);
        }
        std::vector<std::uint8_t> codes(columns * 2 * count);
        std::vector<const std::uint8_t*> starts;
        for (Index j = 0; j < columns; ++j) {
            starts.push_back(&codes[j * 2 * count]);
            for (Index at = j * 2 * count; at < (j + 1) * 2 * count; ++at)
                codes[at] = static_cast<std::uint8_t>(Random(2).below(code_counts.at(j % 4), at));
        }
        std::vector<float> merits(columns);
        const float error = kernels::gini_merit_error(classes);
        const Range cuts =
            kernels::best_gini_merits(rows, totals, starts, 4 * error, merits.data());
        const Vector leader =
            plain_merits(rows, classes, starts[std::ranges::max_element(merits) - merits.begin()]);
        for (const Index cut : {cuts.begin, cuts.end - 1})
            EXPECT_GT(leader.at(cut), std::ranges::max(leader) * (1 - 7 * error)) << count;
        EXPECT_EQ(std::ranges::max(std::span(leader).subspan(cuts.begin, cuts.size())),
                  std::ranges::max(leader));
        for (Index j = 0; j < columns; ++j) {
            const double expected = std::ranges::max(plain_merits(rows, classes, starts[j]));
            ASSERT_NEAR(merits[j], expected, expected * error) << count << " rows, column " << j;
        }
    }
}

}  // namespace shoal::test
