#pragma once

#include "io/hdf5/shard.hpp"

// The forms that a table takes in a file. A `lay_out_` function sets a shard's rows and adds its
// fields. Callers hold `lock()`.

namespace shoal::h5 {

/// The table that `--dataset` names, or else the default one.
std::string choose_table(const InputFile& file, const std::string& dataset);

/// Takes the lock itself. `options.dataset` is what `choose_table` has returned.
std::shared_ptr<Shard> open_shard(const std::string& file, const SourceOptions& options,
                                  Index threads);

/// The datasets beside a table that have an entry for each of its rows.
std::vector<std::string> other_columns(const Shard& shard, const std::string& table);

// parts.cpp

/// Sets the coding for a readable type. An array type adds its axes to those of a row.
void describe_values(hid_t type, Part& part);

/// A dataset of numbers or text. Nothing, if it holds anything else.
std::optional<Part> array_part(const Dataset& dataset, bool transposed);

/// The same, or one of AnnData's coded or masked columns. A vector may lie either way.
std::optional<Part> member_part(const InputFile& file, const std::string& path, bool transposed);

/// The length of the rows' axis of what `member_part` would open, without looking at its values.
std::optional<Index> member_rows(const InputFile& file, const std::string& path, bool transposed);

/// A vector of names or numbers, of which there are no more than a table has columns.
std::vector<std::string> read_names(const InputFile& file, const std::string& path);

// plain_forms.cpp

void note_left_out(Shard& shard, const std::vector<std::string>& names, std::string_view why);

/// Without names, the columns are x0, x1 and so on.
void lay_out_matrix(Shard& shard, Part part, const std::vector<std::string>& names);
void lay_out_compound(Shard& shard, const Dataset& dataset);
void lay_out_group(Shard& shard, const std::string& group, bool transposed);

/// A file from `shoal import`.
void lay_out_import(Shard& shard);

/// The names under /rows in shoal's own files have %25 for % and %2F for /.
std::string escaped_name(const std::string& name);
std::string unescaped_name(std::string name);

// pandas.cpp

/// Returns the path of its index, if that can be a label.
std::optional<std::string> lay_out_pandas(Shard& shard, const std::string& group);

// anndata.cpp

/// Whether it is the matrix that `shoal index` has written.
bool is_corpus(const InputFile& file, const std::string& path);
bool is_sparse(const InputFile& file, const std::string& path);
Part sparse_part(const InputFile& file, const std::string& group, bool transposed);
bool is_data_frame(const InputFile& file, const std::string& path);
void lay_out_data_frame(Shard& shard, const std::string& group);

/// The paths of the names along a matrix's two axes. Empty where there are none.
std::pair<std::string, std::string> axis_names(const InputFile& file, const std::string& matrix);

}  // namespace shoal::h5
