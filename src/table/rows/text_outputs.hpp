#pragma once

#include "shoal/table/row_map.hpp"

// Per-row outputs of text, padded or varying.

namespace shoal {

/// Texts no longer than this are always padded to one width.
constexpr Index widest_always_padded = 64;

/// Whether padding texts to the longest would waste more than a text of variable length costs.
constexpr bool padding_is_wasteful(Index longest, Index total, Index count) {
    return count > 0 && longest > widest_always_padded + 2 * total / count;
}

/// Makes a block's texts the output numbered `index`.
void store_texts(Array texts, const RowOutput& output, const RowOutputs& out, Index index);

std::string_view text_entry(const RowOutput& output, const void* array, Index entry);

}  // namespace shoal
