#include "kernels/trees/descent.hpp"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trees/descent.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// One step down for a vector of rows, which begin at `starts` in x.
template <class T, class Words>
HWY_INLINE Words step_down(const PackedTree& tree, int shift, const T* x, Words starts,
                           Words nodes) {
    using Word = hwy::MakeSigned<T>;
    const Full<T> d;
    const Full<Word> w;
    const auto places = hn::Add(nodes, nodes);
    const auto link = hn::GatherIndex(w, static_cast<const Word*>(tree.words()) + 1, places);
    const auto threshold = hn::GatherIndex(d, static_cast<const T*>(tree.words()), places);
    const auto column = hn::And(link, hn::Set(w, (Word{1} << shift) - 1));
    const auto goes_right = hn::Gt(hn::GatherIndex(d, x, hn::Add(starts, column)), threshold);
    return hn::Sub(hn::ShiftRightSame(link, shift), hn::BitCast(w, hn::VecFromMask(d, goes_right)));
}

/// In each round, all rows that have not reached a leaf take a few steps, and those that have
/// arrived drop out. No vector depends on the one before it, so their cache misses overlap.
template <class T>
void descend_rows(const PackedTree& tree, const T* x, Index count, Index columns,
                  std::span<std::int32_t> leaves) {
    using Word = hwy::MakeSigned<T>;
    const Full<Word> w;
    const int shift = tree.column_bits();
    const Index room = count + 2 * lanes<T>;
    const Scratch<Word> space(3 * room, 0);
    Word* const rows = space.data();
    Word* const starts = rows + room;
    Word* const nodes = starts + room;
    for (Index i = 0; i < count; ++i) {
        rows[i] = static_cast<Word>(i);
        starts[i] = static_cast<Word>(i * columns);
    }
    // Lanes past the active rows hold rows of earlier steps, which are safe to follow.
    for (Index active = count, unchecked = 5; active > 0; unchecked = 1) {
        for (Index step = 0; step < unchecked; ++step) {
            for (Index i = 0; i < active; i += lanes<T>)
                hn::StoreU(
                    step_down(tree, shift, x, hn::LoadU(w, starts + i), hn::LoadU(w, nodes + i)), w,
                    nodes + i);
        }
        Index walking = 0;
        for (Index i = 0; i < active; i += lanes<T>) {
            const auto start = hn::LoadU(w, starts + i);
            const auto node = hn::LoadU(w, nodes + i);
            const auto next = step_down(tree, shift, x, start, node);
            const auto is_active =
                hn::FirstN(w, static_cast<std::size_t>(std::min(active - i, lanes<T>)));
            const auto moved = hn::And(is_active, hn::Ne(next, node));
            for (std::uint64_t bits = bits_of(w, hn::AndNot(moved, is_active)); bits != 0;
                 bits &= bits - 1) {
                const Index at = i + std::countr_zero(bits);
                leaves[rows[at]] = static_cast<std::int32_t>(nodes[at]);
            }
            store_where(hn::LoadU(w, rows + i), moved, w, rows + walking);
            store_where(start, moved, w, starts + walking);
            store_where(next, moved, w, nodes + walking);
            walking += static_cast<Index>(hn::CountTrue(w, moved));
        }
        active = walking;
    }
}

}  // namespace

void descend_kernel(const PackedTree& tree, const Rows& rows, std::int32_t* leaves) {
    constexpr Index run = 512;  // stays in the cache beside the tree
    rows.visit([&, p = rows.columns()](const auto* x) HWY_ATTR {
        for (Index first = 0; first < rows.rows(); first += run)
            descend_rows(tree, x + first * p, std::min(run, rows.rows() - first), p,
                         std::span(leaves, rows.rows()).subspan(first));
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

/// The largest float that is at most `threshold`. Both send every float the same way.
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
