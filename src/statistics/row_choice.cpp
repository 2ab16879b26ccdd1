#include "statistics/row_choice.hpp"

#include <array>
#include <cmath>

#include "statistics/quantiles.hpp"

namespace shoal {

ChosenRows rows_where(const Table& table,
                      const std::function<void(const Block&, std::uint8_t*)>& keep) {
    const Range blocks = table.partition().my_blocks();
    std::vector<ChosenRows> by_block(blocks.size());
    for_each_block(table, [&](const Block& block) {
        const Scratch<std::uint8_t> kept(block.rows(), 1);
        if (keep) keep(block, kept.data());
        for (Index i = 0; i < block.rows(); ++i) {
            if (kept[i] != 0) by_block[block.number - blocks.begin].push_back(block.global_row(i));
        }
    });
    ChosenRows all;
    for (const ChosenRows& own : by_block) all.insert(all.end(), own.begin(), own.end());
    return all;
}

ChosenRows rows_without_outliers(const Table& table, double reach) {
    std::vector<ColumnSummary> figures = column_summaries(table);
    for (Index j = 0; j < table.columns(); ++j) {
        if (table.schema().features[j].is_category()) figures[j] = {};
    }
    const Matrix quartiles = exact_quantiles(table, figures, {0.25, 0.75});
    return rows_where(table, [&](const Block& block, std::uint8_t* kept) {
        for (Index i = 0; i < block.rows(); ++i) {
            for (Index j = 0; j < table.columns(); ++j) {
                const double margin = quartiles(j, 1) > quartiles(j, 0)
                                          ? reach * (quartiles(j, 1) - quartiles(j, 0))
                                          : HUGE_VAL;
                if (block.features(i, j) < quartiles(j, 0) - margin ||
                    block.features(i, j) > quartiles(j, 1) + margin)
                    kept[i] = 0;
            }
        }
    });
}

ChosenRows first_of_equal_rows(const Table& table) {
    using Entry = std::array<std::uint64_t, 3>;  // two hashes, and the row
    const Communicator& ranks = table.communicator();
    const Range blocks = table.partition().my_blocks();
    std::vector<std::vector<Entry>> by_block(blocks.size());
    for_each_block(table, [&](const Block& block) {
        Vector row(table.columns() + 1);
        for (Index i = 0; i < block.rows(); ++i) {
            block.features.copy_row(i, row.data());
            if (!block.target.empty()) row.back() = block.target[i];
            // All NaNs must hash alike, as must -0 and 0.
            for (double& value : row) value = std::isnan(value) ? NAN : value + 0.0;
            const auto bytes = std::as_bytes(std::span(row));
            by_block[block.number - blocks.begin].push_back(
                {hash_bytes(bytes, 1), hash_bytes(bytes, 2),
                 static_cast<std::uint64_t>(block.global_row(i))});
        }
    });
    std::vector<std::vector<Entry>> by_judge(ranks.size());
    for (std::vector<Entry>& own : by_block) {
        for (const Entry& entry : std::exchange(own, {}))
            by_judge[entry[0] % by_judge.size()].push_back(entry);
    }
    std::vector<Entry> mine = ranks.exchange_values(std::move(by_judge));
    std::sort(mine.begin(), mine.end());

    std::vector<ChosenRows> by_owner(ranks.size());
    for (std::size_t i = 0; i < mine.size(); ++i) {
        const auto row = static_cast<Index>(mine[i][2]);
        if (i == 0 || mine[i][0] != mine[i - 1][0] || mine[i][1] != mine[i - 1][1])
            by_owner[table.partition().owner_of(row)].push_back(row);
    }
    ChosenRows chosen = ranks.exchange_values(std::move(by_owner));
    std::ranges::sort(chosen);
    return chosen;
}

ChosenRows rows_with_replacement(const Table& table, Index count, const Random& random) {
    const Communicator& ranks = table.communicator();
    const ChosenRows own = rows_where(table, {});
    const std::vector<Index> starts =
        ranks.concatenate_values(std::vector{ranks.sum_before(std::ssize(own))});
    std::vector<ChosenRows> by_owner(ranks.size());
    for (Index draw = ranks.share_of(count).begin; draw < ranks.share_of(count).end; ++draw) {
        const Index place = random.below(table.rows(), draw);
        const Index owner = std::ranges::upper_bound(starts, place) - starts.begin() - 1;
        by_owner[owner].push_back(place - starts[owner]);
    }
    ChosenRows chosen = ranks.exchange_values(std::move(by_owner));
    for (Index& place : chosen) place = own[place];
    std::ranges::sort(chosen);
    return chosen;
}

}  // namespace shoal
