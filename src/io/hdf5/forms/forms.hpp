#pragma once

#include "io/hdf5/shard.hpp"

// The forms that a table takes in a file. A `lay_out_` function sets a shard's rows and adds its
// fields. Callers hold `lock()`.

namespace shoal::h5 {

/// The table that `--dataset` names, or else the default one.
std::string choose_table(const InputFile& file, const std::string& dataset);

/// Takes the lock itself. `options.dataset` is what `choose_table` has returned.
std::shared_ptr<Hdf5Shard> open_shard(const std::string& file, const SourceOptions& options,
                                      const ReadingResources& resources);

/// The datasets beside a table that have an entry for each of its rows.
std::vector<std::string> other_columns(const Hdf5Shard& shard);

// parts.cpp

/// Sets the coding for a readable type. An array type adds its axes to those of a row.
void describe_values(hid_t type, Part& part);

/// A dataset of numbers or text. Nothing, if it holds anything else.
std::optional<Part> array_part(const Dataset& dataset, bool transposed);

/// Like `array_part`, but also opens AnnData's categorical and nullable columns. A vector may be N
/// x 1 or 1 x N.
std::optional<Part> member_part(const InputFile& file, const std::string& path, bool transposed);

/// Makes integers the codes of these levels, with -1 for a missing value.
void add_levels(const InputFile& file, std::vector<std::string> levels, Part& part);

/// The axis along which a dataset's rows run. Datasets can be columns of one table if theirs match.
struct RowAxis {
    Index length = 0;
    std::string dimension;  ///< Only in netCDF

    bool operator==(const RowAxis&) const = default;
    bool operator<(const RowAxis& other) const {
        return std::tie(length, dimension) < std::tie(other.length, other.dimension);
    }
};

/// The rows' axis of what `member_part` would open, without looking at its values.
std::optional<RowAxis> member_rows(const InputFile& file, const std::string& path, bool transposed);

/// Whether `member_part` would give one column.
bool is_one_column(const InputFile& file, const std::string& path);

/// Whether it is a group that AnnData has written for one categorical or nullable column.
bool is_coded_column(const InputFile& file, const std::string& path);

/// Reads a vector of names or numbers as text. It may be no longer than the limit on columns.
std::vector<std::string> read_names(const InputFile& file, const std::string& path);

// compound.cpp

/// A part for each member. `unusable` gets the names of those that are neither numbers nor text.
std::vector<std::pair<std::string, Part>> compound_parts(const Dataset& dataset,
                                                         std::vector<std::string>& unusable);
void lay_out_compound(Hdf5Shard& shard, const Dataset& dataset);

// plain_forms.cpp

/// If the member cannot be opened, makes a field that is refused when it is used, and returns true.
bool add_unopened_member(Hdf5Shard& shard, const std::string& group, const std::string& name);

/// Without names, the columns are x0, x1 and so on.
void lay_out_matrix(Hdf5Shard& shard, Part part, const std::vector<std::string>& names);
void lay_out_group(Hdf5Shard& shard, const std::string& group, bool transposed);

/// A file from `shoal import`.
void lay_out_import(Hdf5Shard& shard);

/// The names under /rows in shoal's own files have %25 for % and %2F for /.
std::string escaped_name(const std::string& name);
std::string unescaped_name(std::string name);

// pandas.cpp, pandas_table.cpp

/// The columns of a frame, which lie in blocks of one type.
class PandasColumns {
public:
    void add_block(const std::vector<std::string>& names, Index part);

    /// Makes their fields, in the frame's order.
    void add_fields(Hdf5Shard& shard, const std::vector<std::string>& order);

private:
    // Column name -> part, and column within it.
    std::multimap<std::string, std::pair<Index, Index>> places_;
};

void lay_out_pandas(Hdf5Shard& shard, const std::string& group);
void lay_out_pandas_table(Hdf5Shard& shard, const std::string& group);

// sparse_forms.cpp

/// Whether it is the matrix that `shoal index` has written.
bool is_corpus(const InputFile& file, const std::string& path);
bool is_sparse(const InputFile& file, const std::string& path);
Part sparse_part(const InputFile& file, const std::string& group, bool transposed);

bool is_cell_ranger(const InputFile& file, const std::string& path);

/// The paths of the barcodes and of the genes' names.
std::pair<std::string, std::string> cell_ranger_names(const InputFile& file,
                                                      const std::string& group);

/// Warns if a Cell Ranger matrix mixes feature types: antibodies and guides are counted on other
/// scales than genes.
void warn_of_feature_types(Hdf5Shard& shard, const std::string& group);

// anndata.cpp

bool is_data_frame(const InputFile& file, const std::string& path);
void lay_out_data_frame(Hdf5Shard& shard, const std::string& group);

/// The paths of the names along a matrix's two axes. Empty where there are none.
std::pair<std::string, std::string> axis_names(const InputFile& file, const std::string& matrix);

}  // namespace shoal::h5
