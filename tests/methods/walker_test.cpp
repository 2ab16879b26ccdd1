#include "methods/trees/model/walker.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <utility>

#include "shoal/core/random.hpp"

namespace shoal::test {
namespace {

constexpr Index rows = 1301;
constexpr Index columns = 5;

/// Its thresholds are at a value, at the double just below one, which no float tells from it, and
/// beyond all floats.
template <class T>
trees::Tree tree_for(const std::vector<T>& x) {
    trees::Tree tree;
    for (std::int32_t node = 0, claimed = 1; node < claimed; ++node) {
        const bool splits = claimed < 900 && (node < 3 || Random(1).uniform(node) < 0.6);
        tree.feature.push_back(splits ? node % 5 : -1);
        tree.child.push_back(splits ? std::exchange(claimed, claimed + 2) : -1);
        tree.flags.push_back(node % 3 == 0 ? trees::Tree::missing_left : 0);
        const double value = x[node * columns + node % 5];
        const double far = (node % 2 == 0 ? 1 : -1) * std::numeric_limits<double>::max();
        const double near = node % 2 == 0 ? value : std::nextafter(value, -9);
        tree.value.push_back(node % 7 == 6 && splits ? far : near);
    }
    return tree;
}

template <class T>
void expect_the_plain_walks_leaves(Precision precision, bool complete) {
    Vector drawn(rows * columns);
    Random(2).fill_normal(drawn);
    std::vector<T> x(drawn.begin(), drawn.end());
    const trees::Tree tree = tree_for(x);
    for (Index at = 0; at + 2 < std::ssize(x) && !complete; at += 13) {
        x[at] = std::numeric_limits<T>::quiet_NaN();
        x[at + 1] = std::numeric_limits<T>::infinity();
        x[at + 2] = -x[at + 1];
    }
    trees::Walker walker(tree);
    walker.prepare_for(precision);
    std::vector<std::int32_t> leaves(rows);
    walker.find_leaves({x.data(), precision, rows, columns}, complete, leaves.data());
    for (Index i = 0; i < rows; ++i) {
        Index node = 0;
        while (tree.feature[node] >= 0) {
            const double value = x[i * columns + tree.feature[node]];
            const bool left = std::isnan(value) ? node % 3 == 0 : value <= tree.value[node];
            node = tree.child[node] + (left ? 0 : 1);
        }
        ASSERT_EQ(walker.value_of_leaf(leaves[i]), tree.value[node]) << i;
    }
}

}  // namespace

TEST(Walker, APackedTreeEndsInTheSameLeaves) {
    for (const bool complete : {true, false}) {
        expect_the_plain_walks_leaves<float>(Precision::float32, complete);
        expect_the_plain_walks_leaves<double>(Precision::float64, complete);
    }
}

}  // namespace shoal::test
