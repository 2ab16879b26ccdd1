#pragma once

#include "methods/trees/split/node.hpp"

namespace shoal::trees {

/// The randomness of one tree: which rows it trains on, and the key for its draws of columns.
struct Bag {
    Random random;
    bool bootstrap = false;

    /// For a balanced bootstrap, the share of each class's drawn rows that the tree keeps;
    /// otherwise empty. A row that is drawn but not kept does not count as out-of-bag, so that a
    /// row's number alone tells whether it is out-of-bag.
    std::span<const double> class_shares;

    /// How often the tree draws a row. `row` counts over the kept rows of all ranks.
    std::uint32_t draws(Index row) const { return bootstrap ? random.poisson(row) : 1; }

    std::uint64_t root_key() const { return random.bits(-1); }

    /// How often the tree trains on a row of a shard.
    std::uint32_t uses(const Shard& shard, Index row) const;

    /// The rows in `shard.rows` that the tree trains on, in rising order.
    std::vector<Sample> samples(const Shard& shard) const;
};

/// Collective. The bootstrap samples of these trees. A sample that comes out empty, as it can in a
/// tiny table, is drawn again.
std::vector<Bag> draw_bags(const Random& random, Range trees, const CodedTable& coded);

/// The memory for one tree's samples, with the scratch copy that partitioning a node takes.
constexpr Index bag_bytes(Index rows) {
    return 2 * rows * Index{sizeof(Sample)};
}

}  // namespace shoal::trees
