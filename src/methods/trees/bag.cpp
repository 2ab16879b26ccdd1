
#include "methods/trees/growing.hpp"

namespace shoal::trees {
Bag Bag::drawn_from(const Random& random, const CodedTable& shard) {
    for (Index attempt = 0;; ++attempt) {
        const Bag bag{random.stream(attempt), true};
        Index row = 0;
        while (row < shard.rows() &&
               bag.draws(shard.first_row() + row) * shard.frame().weight(row) == 0)
            ++row;
        if (shard.table().communicator().combined(shard.rows() - row,
                                                  Communicator::Operation::max) > 0)
            return bag;
    }
}

std::uint32_t Bag::draws(Index row) const {
    return bootstrap ? random.poisson(row) : 1;
}

std::vector<Sample> Bag::samples(const Frame& frame, std::span<const double> y,
                                 Index first_row) const {
    std::vector<Sample> drawn(frame.rows + 1);
    Index count = 0;
    for (Index i = 0; i < frame.rows; ++i) {
        drawn[count] = {static_cast<std::uint32_t>(i), draws(first_row + i), y[i]};
        count += drawn[count].draws * frame.weight(i) > 0 ? 1 : 0;
    }
    drawn.resize(count);
    return drawn;
}

}  // namespace shoal::trees
