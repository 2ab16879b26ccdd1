#include "methods/trees/explain/shap_tree.hpp"

#include <numeric>

#include "algebra/dense.hpp"
#include "explain/shap_reference.hpp"
#include "kernels/on_each_target.hpp"
#include "kernels/trees/shap.hpp"

namespace shoal::test {
namespace {

using kernels::shap_rows;

/// Node i splits if `splits(i)`, on a column and at a value that are drawn at random.
trees::Tree drawn_tree(Index columns, const Random& random,
                       const std::function<bool(Index)>& splits) {
    trees::Tree tree;
    for (Index node = 0, nodes = 1; node < nodes; ++node) {
        const bool is_split = splits(node);
        tree.feature.push_back(is_split ? static_cast<int>(random.below(columns, 3 * node)) : -1);
        tree.child.push_back(is_split ? static_cast<int>(nodes) : 0);
        tree.flags.push_back(static_cast<std::uint8_t>(random.below(2, 3 * node + 1)));
        tree.value.push_back(2 * random.uniform(3 * node + 2) - 1);
        nodes += is_split ? 2 : 0;
    }
    return tree;
}

/// Players x rows.
Matrix contributions_by(const trees::ShapTree& tree, const Matrix& rows, Index players) {
    const Buffer<double> columns(rows.columns() * shap_rows);
    const Buffer<double> sums(players * shap_rows, 0);
    std::ranges::copy(transposed(rows).values(), columns.data());
    tree.add_contributions({}, columns.data(), sums.data());
    return {players, shap_rows, Vector(sums.data(), sums.data() + players * shap_rows)};
}

}  // namespace

TEST(Quadrature, IsExactBelowTwiceItsSize) {
    for (const Index count : {1, 2, 5, 60}) {
        const Quadrature rule = gauss_legendre(count);
        for (const Index degree : {Index{0}, count, 2 * count - 1}) {
            double sum = 0;
            for (Index q = 0; q < count; ++q)
                sum += rule.weights[q] * std::pow(rule.points[q], degree);
            EXPECT_NEAR(sum * static_cast<double>(degree + 1), 1, 1e-13) << count;
        }
    }
}

class TreeShap : public OnEachTarget {};
INSTANTIATE_TEST_SUITE_P(All, TreeShap, OnEachTarget::cases());

// Columns repeat along the paths, two of them are one player, values are missing, and most leaves
// have no background row, or none can have.
TEST_P(TreeShap, IsTheSumOverAllCoalitions) {
    const std::vector<Index> players{0, 1, 2, 3, 1, 4};
    for (const Index seed : {1, 2, 3}) {
        const trees::Tree tree =
            drawn_tree(6, Random(seed), [](Index node) { return node < 50 && node % 7 != 5; });
        Matrix rows = normal_rows(shap_rows, 6, seed);
        stored(rows);
        for (Index i = 0; i < shap_rows; i += 5) rows(i, i % 6) = NAN;
        ShapReference reference(tree, players, [](double value) { return value; });
        std::vector<Index> weights(tree.size());
        for (Index i = 0; i < 20; ++i)
            weights[reference.add_background(rows.row(i), static_cast<double>(i % 3))] += i % 3;

        const trees::ShapTree shap(tree, players, weights);
        EXPECT_NEAR(shap.expectation({}), reference.worth(rows.row(0), 0), 1e-14);
        const Matrix found = transposed(contributions_by(shap, rows, 5));
        for (Index i = 0; i < shap_rows; ++i)
            EXPECT_LT(largest_difference(found.row(i), reference.values(rows.row(i))), 1e-13);
    }
}

// A chain of splits on 150 columns has a 1 at its end, and each split turns an eighth of the
// background away to a 0. For a row that gets to the end, the columns share the gain equally.
TEST_P(TreeShap, LosesNoDigitsInADeepTree) {
    constexpr Index depth = 150;
    trees::Tree tree =
        drawn_tree(1, Random(0), [](Index node) { return node % 2 == 0 && node < 2 * depth; });
    std::ranges::fill(tree.value, 0);
    tree.value.back() = 1;
    std::vector<Index> weights(tree.size());
    double reaching = 0x1p60;
    for (Index level = 0; level < depth; ++level) {
        tree.feature[2 * level] = static_cast<int>(level);
        weights[2 * level + 1] = std::llround(reaching / 8);
        reaching -= reaching / 8;
    }
    weights.back() = std::llround(reaching);
    std::vector<Index> players(depth);
    std::iota(players.begin(), players.end(), 0);

    const Matrix rows(shap_rows, depth, Vector(shap_rows * depth, 1));
    const Matrix found = contributions_by({tree, players, weights}, rows, depth);
    double sum = 0;
    for (Index j = 0; j < depth; ++j) {
        EXPECT_NEAR(found(j, 0), (1 - reaching / 0x1p60) / depth, 1e-10);
        sum += found(j, 0);
    }
    EXPECT_NEAR(sum, 1 - reaching / 0x1p60, 1e-13);
}

}  // namespace shoal::test
