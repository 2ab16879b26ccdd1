#include "kernels/descent.hpp"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/descent.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// All rows that are still on their way take a few steps, and those that have arrived drop out. No
/// vector waits for the one before it, so their cache misses overlap.
template <class T>
void descend_rows(const PackedTree& tree, const T* x, Index count, Index columns,
                  std::int32_t* leaves) {
    using Word = hwy::MakeSigned<T>;
    const Full<T> d;
    const Full<Word> w;
    const auto* thresholds = static_cast<const T*>(tree.words());
    const Word* links = static_cast<const Word*>(tree.words()) + 1;
    const int shift = tree.column_bits();
    const auto column_mask = hn::Set(w, (Word{1} << shift) - 1);

    const Index room = round_up(count, lanes<T>);
    const Scratch<Word> row_space(room);
    const Scratch<Word> start_space(room);
    const Scratch<Word> node_space(room, 0);
    const Scratch<Word> earlier_space(room);
    const Scratch<std::int32_t> moved(room);
    Word* const rows = row_space.data();
    Word* const starts = start_space.data();
    Word* const nodes = node_space.data();
    Word* const earlier = earlier_space.data();
    for (Index i = 0; i < room; ++i) {
        rows[i] = static_cast<Word>(std::min(i, count - 1));
        starts[i] = static_cast<Word>(rows[i] * columns);
    }
    for (Index active = room, steps = 8; active > 0; steps = 4) {
        for (Index step = 0; step < steps; ++step) {
            for (Index i = 0; i < active; i += lanes<T>) {
                const auto node = hn::Load(w, nodes + i);
                const auto link = hn::GatherIndex(w, links, hn::Add(node, node));
                const auto threshold = hn::GatherIndex(d, thresholds, hn::Add(node, node));
                const auto value = hn::GatherIndex(
                    d, x, hn::Add(hn::Load(w, starts + i), hn::And(link, column_mask)));
                const auto minus_right =
                    hn::BitCast(w, hn::VecFromMask(d, hn::Gt(value, threshold)));
                hn::Store(node, w, earlier + i);
                hn::Store(hn::Sub(hn::ShiftRightSame(link, shift), minus_right), w, nodes + i);
            }
        }
        for (Index i = 0; i < active; ++i) leaves[rows[i]] = static_cast<std::int32_t>(nodes[i]);
        const Index walking =
            list_where<Word>(active, moved.data(), [=](auto tag, Index i) HWY_ATTR {
                return hn::Ne(hn::Load(tag, nodes + i), hn::Load(tag, earlier + i));
            });
        active = round_up(walking, lanes<T>);
        for (Index i = 0; i < active; ++i) {
            const Index from = i < walking ? moved[i] : walking - 1;  // the last fills its vector
            rows[i] = rows[from];
            starts[i] = starts[from];
            nodes[i] = nodes[from];
        }
    }
}

}  // namespace

void descend_kernel(const PackedTree& tree, const Rows& rows, std::int32_t* leaves) {
    constexpr Index run = 512;  // stays in the cache beside the tree
    rows.visit([&, p = rows.columns()](const auto* x) HWY_ATTR {
        for (Index first = 0; first < rows.rows(); first += run)
            descend_rows(tree, x + first * p, std::min(run, rows.rows() - first), p,
                         leaves + first);
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {
namespace {

int bits_for(Index count) {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

/// No float lies between a threshold and this, so both send every float the same way.
float float_at_most(double threshold) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    constexpr double largest = std::numeric_limits<float>::max();
    if (std::abs(threshold) > largest) return threshold > 0 ? infinity : -infinity;
    const auto nearest = static_cast<float>(threshold);
    return nearest > threshold ? std::nextafter(nearest, -infinity) : nearest;
}

template <class T, class Word>
void set_node(void* words, Index node, T threshold, Word link) {
    static_cast<T*>(words)[2 * node] = threshold;
    static_cast<Word*>(words)[2 * node + 1] = link;
}

}  // namespace

bool PackedTree::holds(Index nodes, Index columns, Precision precision) {
    return bits_for(nodes) + std::max(1, bits_for(columns)) < 8 * bytes_of(precision);
}

PackedTree::PackedTree(Index nodes, Index columns, Precision precision)
    : precision_(precision),
      column_bits_(bits_for(columns)),
      words_(2 * nodes * bytes_of(precision)) {}

void PackedTree::set(Index node, Index column, double threshold, Index child) {
    const Index link = child << column_bits_ | column;
    if (precision_ == Precision::float64) return set_node(words_.data(), node, threshold, link);
    set_node(words_.data(), node, float_at_most(threshold), static_cast<std::int32_t>(link));
}

HWY_EXPORT(descend_kernel);

void descend(const PackedTree& tree, const Rows& rows, std::int32_t* leaves) {
    HWY_DYNAMIC_DISPATCH(descend_kernel)(tree, rows, leaves);
}

}  // namespace shoal::kernels
#endif
