#include "methods/trees/model/packed_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace shoal::trees {
namespace {

/// Two words as wide as the rows' values. From its lowest bit up, the link has the column, whether
/// a missing value goes right, and the left child.
template <class T>
struct PackedNode {
    using Link = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;
    T threshold;
    Link link;
};

/// In each round, all rows that have not reached a leaf take a few steps, and those that have
/// arrived drop out. No row depends on the one before it, so their loads overlap. That is faster
/// than gathering the nodes of a vector of rows.
template <bool Complete, class T>
void descend(const PackedNode<T>* nodes, int column_bits, const T* x, Index columns,
             std::span<std::int32_t> leaves) {
    const Index count = std::ssize(leaves);
    const auto step_down = [=, mask = (Index{1} << column_bits) - 1](const T* row, Index at) {
        const PackedNode<T> node = nodes[at];
        const T value = row[node.link & mask];
        const auto rest = static_cast<Index>(node.link >> column_bits);
        const Index by_value = (rest >> 1) + (value > node.threshold ? 1 : 0);
        return Complete ? by_value : by_value + (rest & (std::isnan(value) ? 1 : 0));
    };
    constexpr Index run = 256;  // stays in the cache beside the tree
    constexpr int steps_in_round = 3;
    struct Walk {
        const T* row;
        std::int32_t number;
        std::int32_t node;
    };
    std::array<Walk, run> walks{};
    for (Index first = 0; first < count; first += run) {
        Index active = std::min(run, count - first);
        for (Index i = 0; i < active; ++i)
            walks[i] = {x + (first + i) * columns, static_cast<std::int32_t>(first + i), 0};
        while (active > 0) {
            for (int step = 1; step < steps_in_round; ++step) {
#pragma GCC unroll 4
                for (Walk& walk : std::span(walks).first(active))
                    walk.node = static_cast<std::int32_t>(step_down(walk.row, walk.node));
            }
            Index walking = 0;
            for (const Walk walk : std::span(walks).first(active)) {
                const auto next = static_cast<std::int32_t>(step_down(walk.row, walk.node));
                leaves[walk.number] = next;
                walks[walking] = {walk.row, walk.number, next};
                walking += next != walk.node ? 1 : 0;
            }
            active = walking;
        }
    }
}

int bits_for(Index count) {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

/// The largest float that is at most `threshold`. Both send every float the same way.
float float_at_most(double threshold) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    constexpr double largest = std::numeric_limits<float>::max();
    if (threshold == HUGE_VAL) return infinity;
    const auto nearest = static_cast<float>(std::clamp(threshold, -largest, largest));
    return nearest > threshold ? std::nextafter(nearest, -infinity) : nearest;
}

}  // namespace

bool PackedTree::holds(Index nodes, Index columns, Precision precision) {
    return bits_for(nodes) + 1 + bits_for(columns) <= 8 * bytes_of(precision);
}

PackedTree::PackedTree(Index nodes, Index columns, Precision precision)
    : precision_(precision),
      column_bits_(bits_for(columns)),
      nodes_(2 * nodes * bytes_of(precision)) {}

void PackedTree::set(Index node, Index column, double threshold, Index child,
                     bool missing_goes_left) {
    const auto link = static_cast<std::uint64_t>(
        (2 * child + (missing_goes_left ? 0 : 1)) << column_bits_ | column);
    if (precision_ == Precision::float64) {
        static_cast<PackedNode<double>*>(nodes_.data())[node] = {threshold, link};
    } else {
        static_cast<PackedNode<float>*>(nodes_.data())[node] = {float_at_most(threshold),
                                                                static_cast<std::uint32_t>(link)};
    }
}

void PackedTree::find_leaves(const Rows& rows, bool complete, std::int32_t* leaves) const {
    rows.visit([&]<class T>(const T* x) {
        (complete ? descend<true, T>
                  : descend<false, T>)(static_cast<const PackedNode<T>*>(nodes_.data()),
                                       column_bits_, x, rows.columns(),
                                       std::span(leaves, rows.rows()));
    });
}

}  // namespace shoal::trees
