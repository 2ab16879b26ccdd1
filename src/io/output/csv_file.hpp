#pragma once

#include "shoal/table/row_map.hpp"

namespace shoal {

bool is_csv_name(const std::string& path);

/// The text as a cell, quoted if need be, and such that no spreadsheet runs it.
std::string csv_cell(std::string_view text);

enum class ColumnOrder : std::uint8_t {
    given,
    by_name  ///< `id` first: the order in which a result file lists its /rows
};

/// Collective. Writes the maps' outputs as CSV with a header, atomically. Each rank formats its
/// rows twice: the first time only to find the file offset of the next rank's rows. All ranks call
/// `approve` just before the file gets its name.
void write_csv(const std::string& path, const Table& table, const std::vector<RowMap>& maps,
               ColumnOrder order, const std::function<void()>& approve);

}  // namespace shoal
