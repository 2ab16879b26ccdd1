#pragma once

#include "methods/trees/split/node.hpp"

namespace shoal::trees {

/// Which rows a tree gets, and its random columns.
struct Bag {
    Random random;
    bool bootstrap = false;

    /// If there are any, the tree takes only this share of each class's drawn rows. The others do
    /// not count as out of the bag, so that a row's number alone tells whether it is.
    std::span<const double> class_shares;

    /// How often the tree draws a row, by the row's number among all that are kept.
    std::uint32_t draws(Index row) const { return bootstrap ? random.poisson(row) : 1; }

    std::uint64_t root_key() const { return random.bits(-1); }

    /// How often the tree trains on a row of a shard.
    std::uint32_t uses(const Shard& shard, Index row) const;

    /// The shard's rows that it trains on.
    std::vector<Sample> samples(const Shard& shard) const;
};

/// Collective. The bootstrap samples of these trees. None is empty, as in a tiny table one could
/// be.
std::vector<Bag> draw_bags(const Random& random, Range trees, const CodedTable& coded);

/// What a rank needs for the samples of one tree, while it sorts them into two children.
constexpr Index bag_bytes(Index rows) {
    return 2 * rows * Index{sizeof(Sample)};
}

}  // namespace shoal::trees
