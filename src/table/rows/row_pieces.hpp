#pragma once

#include "shoal/table/row_map.hpp"

namespace shoal {

/// The outputs for some consecutive rows of the input. A row that the table leaves out holds NaN,
/// -1 or zero bytes.
struct RowPiece {
    Range rows;
    std::span<void* const> arrays;
};

/// Applies the maps to this rank's rows, about `buffer_bytes` of output at a time. Every
/// rank calls `take` equally often, at the end with no rows, so `take` may be collective. Returns
/// this rank's first failure, for the caller to agree on once it has cleaned up.
[[nodiscard]] std::optional<Error> for_each_piece(
    const Table& table, const std::vector<RowMap>& maps, Index buffer_bytes,
    const std::function<std::optional<Error>(const RowPiece&)>& take);

}  // namespace shoal
