#pragma once

#include "io/source/source.hpp"
#include "shoal/io/result_file.hpp"

namespace shoal {

/// Collective. Writes every field of the source, so that the file reads back as the same table.
///
/// The number columns of one type share a matrix, such as `/table/float64`, since a dataset for
/// each of 50,000 columns would be slow to write and to read. A text column is a vector. `/layout`
/// says which column is where. A dataset beside the table keeps its path. `rows` is any table with
/// the source's rows.
void write_imported_table(ResultSink& writer, const Table& rows, const Source& source,
                          const std::vector<std::string>& missing_values);

/// All fields, but a side dataset only once even if it was asked for as both "y" and "/y".
std::vector<Index> distinct_fields(const SourceLayout& layout);

}  // namespace shoal
