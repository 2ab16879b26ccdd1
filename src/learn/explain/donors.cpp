#include "learn/explain/donors.hpp"

#include <numeric>

#include "statistics/total_weight.hpp"

namespace shoal {

Donors::Donors(const Table& table)
    : table_(table),
      unit_(total_weight(table)),
      block_starts_(table.partition().my_blocks().size() + 1) {
    for_each_block(table, [&](const Block& block) {
        Index& weight = block_starts_[block.number - table.partition().my_blocks().begin];
        for (Index i = 0; i < block.rows(); ++i) weight += unit_.fixed(block.weight(i));
    });
    const Communicator& ranks = table.communicator();
    const Index mine = std::reduce(block_starts_.begin(), block_starts_.end());
    std::exclusive_scan(block_starts_.begin(), block_starts_.end(), block_starts_.begin(),
                        ranks.sum_before(mine));
    run_weight_ = ranks.combined(mine, Communicator::Operation::sum) / count_for(table);
}

Index Donors::count_for(const Table& table) {
    constexpr Index most = Index{1} << 15;
    constexpr Index for_each_weighted_row = 16;  // so that light rows are drawn too
    return std::min(most, table.rows() * (table.schema().weighted ? for_each_weighted_row : 1));
}

Matrix Donors::draw(const Random& random, Index columns,
                    const std::function<void(const Block&, Index i, double* row)>& describe) const {
    const Index count = count_for(table_);
    const auto place_of = [&](Index donor) {
        return donor * run_weight_ + random.below(run_weight_, donor);
    };
    const auto donors_before = [&](Index place) {
        const Index run = place / run_weight_;
        return run >= count ? count : run + (place_of(run) < place ? 1 : 0);
    };

    const Range mine{donors_before(block_starts_.front()), donors_before(block_starts_.back())};
    Vector rows(mine.size() * columns);
    const Range blocks = table_.partition().my_blocks();
    const auto pick = [&](Index number) {
        Index passed = block_starts_[number - blocks.begin];
        Index donor = donors_before(passed);
        const Index end = donors_before(block_starts_[number - blocks.begin + 1]);
        if (donor == end) return;  // most blocks of a large table need not be read
        table_.with_block(number, [&](const Block& block) {
            for (Index i = 0; i < block.rows(); ++i) {
                passed += unit_.fixed(block.weight(i));
                for (; donor < end && place_of(donor) < passed; ++donor)
                    describe(block, i, &rows[(donor - mine.begin) * columns]);
            }
        });
    };
    table_.communicator().agree_on(table_.team().for_each(blocks, pick));
    return {count, columns, table_.communicator().concatenate_values(rows)};
}

}  // namespace shoal
