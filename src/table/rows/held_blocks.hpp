#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// Like `Table::with_block`, for `held` and some further blocks at once. A wide table's blocks have
/// few rows, and what a method fetches for each column then serves more of them.
inline void with_blocks(const Table& table, Range further,
                        const std::function<void(std::span<const Block>)>& use,
                        std::vector<Block> held = {}) {
    if (further.empty()) return use(held);
    table.with_block(further.begin, [&](const Block& block) {
        held.push_back(block);
        with_blocks(table, {further.begin + 1, further.end}, use, std::move(held));
    });
}

}  // namespace shoal
