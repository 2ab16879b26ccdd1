#include "table/rows/sampling.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>
#include <map>

#include "shoal/core/random.hpp"

namespace shoal {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// A key and a row. A partial holds their count, and then the pairs in order.
using Pick = std::pair<double, double>;

std::vector<Pick> picks_in(std::span<const double> partial) {
    std::vector<Pick> picks(static_cast<std::size_t>(partial[0]));
    for (std::size_t i = 0; i < picks.size(); ++i)
        picks[i] = {partial[1 + 2 * i], partial[2 + 2 * i]};
    return picks;
}

/// Keeps the least of the partial's own picks and `more`, which are in order.
void add_picks(Partial partial, const std::vector<Pick>& more) {
    std::vector<Pick> all;
    std::ranges::merge(picks_in(partial), more, std::back_inserter(all));
    std::size_t count = 0;
    for (std::size_t i = 0; i < all.size() && count < partial.size() / 2; ++i) {
        if (i > 0 && all[i].first == all[i - 1].first) continue;
        partial[1 + 2 * count] = all[i].first;
        partial[2 + 2 * count++] = all[i].second;
    }
    partial[0] = static_cast<double>(count);
}

}  // namespace

std::vector<Index> least_rows(const Table& table, Index count, const RowKeys& keys) {
    // A key above the largest of any full partial cannot be among the `count` least. Skipping such
    // rows saves sorting them, and cannot change the result.
    std::atomic<double> bound = never;
    const auto keep = [&](Partial partial, const std::vector<Pick>& picks) {
        add_picks(partial, picks);
        if (static_cast<Index>(partial[0]) == count && partial[2 * count - 1] < bound) {
            bound = partial[2 * count - 1];
        }
    };
    const auto accumulate = [&](const Block& block, Partial partial) {
        const Scratch<double> key(block.rows());
        keys(block, key.data());
        const double limit = bound;
        std::vector<Pick> picks;
        for (Index i = 0; i < block.rows(); ++i) {
            if (key[i] <= limit && key[i] < never) picks.emplace_back(key[i], block.global_row(i));
        }
        std::ranges::sort(picks);
        keep(partial, picks);
    };
    const auto merge = [&](Partial earlier, std::span<const double> later) {
        keep(earlier, picks_in(later));
    };
    std::vector<Index> rows;
    for (const Pick& pick : picks_in(reduce(table, 1 + 2 * count, accumulate, merge))) {
        rows.push_back(static_cast<Index>(pick.second));
    }
    return rows;
}

std::vector<Index> random_rows(const Table& table, Index count, const Random& random) {
    return least_rows(table, count, [&](const Block& block, double* keys) {
        for (Index i = 0; i < block.rows(); ++i)
            keys[i] = block.weight(i) > 0 ? random.uniform(block.global_row(i)) : never;
    });
}

Matrix fetch_rows(const Table& table, const std::vector<Index>& rows) {
    const Index p = table.columns();
    std::map<Index, std::vector<Index>> wanted_by_block;
    for (Index place = 0; place < std::ssize(rows); ++place) {
        if (!table.partition().my_rows().contains(rows[place])) continue;
        wanted_by_block[rows[place] / table.partition().block_rows()].push_back(place);
    }

    // Each row is sent with its position in the result as a prefix.
    Matrix mine;
    Vector entry(1 + p);
    table.communicator().agree([&] {
        for (const auto& [number, places] : wanted_by_block) {
            table.with_block(number, [&, &wanted = places](const Block& block) {
                for (const Index place : wanted) {
                    Index i = rows[place] - block.first_row;
                    if (!block.offsets.empty()) {
                        i = std::ranges::lower_bound(block.offsets, i) - block.offsets.begin();
                    }
                    entry[0] = static_cast<double>(place);
                    block.copy_row(i, &entry[1]);
                    mine.append_row(entry);
                }
            });
        }
    });
    const Bytes all = table.communicator().concatenate(std::as_bytes(mine.values()));

    Matrix fetched(std::ssize(rows), p);
    const std::size_t entry_bytes = std::span(entry).size_bytes();
    for (std::size_t at = 0; at < all.size(); at += entry_bytes) {
        std::memcpy(entry.data(), &all[at], entry_bytes);
        fetched.set_row(static_cast<Index>(entry[0]), std::span(entry).subspan(1));
    }
    return fetched;
}

SparseRows fetch_sparse_rows(const Table& table, const std::vector<Index>& rows) {
    std::vector<SparseRows> by_block(table.partition().my_blocks().size(), {table.columns()});
    for_each_block(table, [&](const Block& block) {
        for (Index i = 0; i < block.rows(); ++i) {
            if (std::ranges::binary_search(rows, block.global_row(i)))
                by_block[block.number - table.partition().my_blocks().begin].append(*block.sparse,
                                                                                    {i, i + 1});
        }
    });
    std::erase_if(by_block, [](const SparseRows& part) { return part.rows() == 0; });
    SparseRows all{table.columns()};
    for (const SparseRows& part : table.communicator().gather_lists(std::move(by_block)))
        all.append(part, {0, part.rows()});
    return all;
}

Index count_distinct_rows(const Table& table, Index enough) {
    const auto hashes = [&](const Block& block, double* keys) {
        Vector row(block.features.columns());
        for (Index i = 0; i < block.rows(); ++i) {
            if (block.sparse) {
                row.clear();
                block.sparse->for_each(i, [&](Index j, double x) {
                    row.insert(row.end(), {static_cast<double>(j), x});
                });
            } else {
                block.features.copy_row(i, row.data());
            }
            for (double& value : row) value += 0.0;  // -0 becomes 0
            const std::uint64_t hash = hash_bytes(std::as_bytes(std::span(row)));
            keys[i] = block.weight(i) > 0 ? static_cast<double>(hash) : never;
        }
    };
    return std::ssize(least_rows(table, enough, hashes));
}

}  // namespace shoal
