#include "methods/trees/data/bag.hpp"

namespace shoal::trees {

std::vector<Bag> draw_bags(const Random& random, Range trees, const CodedTable& coded) {
    std::vector<Bag> bags(trees.size(), Bag{random});
    std::vector<Index> has_rows(trees.size());
    for (Index attempt = 0; std::ranges::count(has_rows, 0) > 0; ++attempt) {
        for (Index i = 0; i < trees.size(); ++i) {
            if (has_rows[i] != 0) continue;
            bags[i] = {random.stream(trees.begin + i).stream(attempt), true, coded.class_shares()};
            for (Index row = 0; row < coded.rows() && has_rows[i] == 0; ++row)
                has_rows[i] = bags[i].uses(coded.shard(), row) > 0 ? 1 : 0;
        }
        coded.table().communicator().combine(has_rows, Communicator::Operation::max);
    }
    return bags;
}

std::uint32_t Bag::uses(const Shard& shard, Index row) const {
    const Index number = shard.first_row + row;
    // Negative indices keep this number independent of `draws`, which uses those from 0 up, and of
    // `root_key`, which uses -1.
    const bool is_spared =
        !class_shares.empty() &&
        random.uniform(-2 - number) >= class_shares[static_cast<Index>(shard.target[row])];
    return is_spared || shard.frame.weight(row) == 0 ? 0 : draws(number);
}

std::vector<Sample> Bag::samples(const Shard& shard) const {
    constexpr Index run = 1024;
    std::vector<Sample> drawn;
    drawn.reserve(bootstrap ? shard.rows.size() * 2 / 3 + run
                            : shard.rows.size());  // 63% are drawn
    Index count = 0;
    for (Index first = shard.rows.begin; first < shard.rows.end; first += run) {
        const Index end = std::min(shard.rows.end, first + run);
        drawn.resize(count + end - first);
        for (Index i = first; i < end; ++i) {
            drawn[count] = {static_cast<std::uint32_t>(i), uses(shard, i), shard.target[i]};
            count += drawn[count].draws > 0 ? 1 : 0;
        }
    }
    drawn.resize(count);
    return drawn;
}

}  // namespace shoal::trees
