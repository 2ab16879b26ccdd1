#include "kernels/trees/cut_merits.hpp"

#include <cmath>

#include "kernels/on_each_target.hpp"

namespace shoal::test {
namespace {

using kernels::LabelledNode;
using kernels::LabelledRow;

double plain_merit(const LabelledNode& node, const std::uint8_t* codes, int cut) {
    const auto x_log_x = [](double x) { return x > 0 ? x * std::log(x) : 0; };
    Matrix sides(2, std::ssize(node.totals));
    std::array<Index, 2> rows{};
    for (const LabelledRow& row : node.rows) {
        const Index side = codes[row.row] < cut ? 0 : 1;
        sides(side, row.label) += row.amount >> node.count_bits;
        ++rows.at(side);
    }
    if (std::ranges::min(rows) < node.min_leaf) return 0;
    double merit = 0;
    double total = 0;
    for (Index side = 0; side < 2; ++side) {
        double weight = 0;
        double purity = 0;
        for (const double own : sides.row(side)) {
            weight += own;
            purity += node.by_entropy ? x_log_x(own) : own * own;
        }
        merit += node.by_entropy ? purity - x_log_x(weight) : purity / weight;
        total += weight;
    }
    return merit + (node.by_entropy ? 2 * x_log_x(total) : 0);
}

/// By cut.
Vector plain_merits(const LabelledNode& node, const std::uint8_t* codes) {
    Vector merits(256);
    for (int cut = 1; cut < 256; ++cut) merits[cut] = plain_merit(node, codes, cut);
    return merits;
}

void expect_merits_within_error(const LabelledNode& node) {
    // More columns than are fetched at once, with one code, a few tied ones, or all 256.
    constexpr Index columns = 35;
    constexpr std::array code_counts{1, 2, 7, 256};
    const Index length = 2 * std::ssize(node.rows);
    std::vector<std::uint8_t> codes(columns * length);
    std::vector<const std::uint8_t*> starts;
    for (Index j = 0; j < columns; ++j) {
        starts.push_back(&codes[j * length]);
        for (Index at = j * length; at < (j + 1) * length; ++at)
            codes[at] = static_cast<std::uint8_t>(Random(2).below(code_counts.at(j % 4), at));
    }
    std::vector<float> merits(columns);
    const float error = kernels::merit_error(std::ssize(node.totals), node.by_entropy);
    const Range cuts = kernels::best_cut_merits(node, starts, 4 * error, merits.data());
    const Vector leader =
        plain_merits(node, starts[std::ranges::max_element(merits) - merits.begin()]);
    for (const Index cut : {cuts.begin, cuts.end - 1})
        EXPECT_GT(leader.at(cut), std::ranges::max(leader) * (1 - 7 * error));
    EXPECT_EQ(std::ranges::max(std::span(leader).subspan(cuts.begin, cuts.size())),
              std::ranges::max(leader));
    for (Index j = 0; j < columns; ++j) {
        const double expected = std::ranges::max(plain_merits(node, starts[j]));
        ASSERT_NEAR(merits[j], expected, expected * error) << "column " << j;
    }
}

}  // namespace

using CutMerits = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(Targets, CutMerits, OnEachTarget::cases());

TEST_P(CutMerits, AreWithinTheirStatedError) {
    for (const auto& [count, classes] :
         {std::pair{2, 2}, {17, 3}, {48, 2}, {49, 2}, {96, 96}, {97, 10}, {2000, 40}}) {
        for (const auto& [count_bits, heaviest] :
             {std::pair{0, 4}, {0, (1 << 24) / count - 1}, {12, 100}}) {
            std::vector<LabelledRow> rows;
            std::vector<float> totals(classes);
            for (int i = 0; i < count; ++i) {
                const auto weight = static_cast<int>(1 + Random(1).below(heaviest, i));
                rows.push_back({static_cast<std::uint32_t>(2 * i), i % classes,
                                weight << count_bits | (count_bits > 0 ? 1 : 0)});
                totals[i % classes] += static_cast<float>(weight);
            }
            const int min_leaf = count_bits > 0 ? 1 + count / 3 : 1;
            SCOPED_TRACE(testing::Message() << count << " rows of up to " << heaviest);
            for (const bool by_entropy : {false, true})
                expect_merits_within_error({rows, totals, by_entropy, min_leaf, count_bits});
        }
    }
}

}  // namespace shoal::test
