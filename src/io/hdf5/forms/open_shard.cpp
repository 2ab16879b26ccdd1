#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/forms/netcdf.hpp"
#include "io/hdf5/forms/netcdf_grid.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

bool is_under_rows(const InputFile& file, const std::string& path) {
    return file.from_shoal && parent_path(path) == "/rows";
}

bool lies_along_rows(const Hdf5Shard& shard, const std::string& dimension) {
    return dimension.empty() || shard.row_dimension.empty() || dimension == shard.row_dimension;
}

/// The groups to search, in order, for a side dataset such as a target beside the table.
std::vector<std::string> side_groups(const InputFile& file, const std::string& table) {
    std::vector<std::string> groups;
    for (const std::string& group : {std::string("/"), parent_path(table), std::string("/obs")}) {
        if (file.has_group(group) && std::ranges::count(groups, group) == 0)
            groups.push_back(group);
    }
    return groups;
}

/// Lays out one file's table, with its label and the datasets beside it.
class ShardOpener {
public:
    ShardOpener(Hdf5Shard& shard, const SourceOptions& options)
        : shard_(shard),
          file_(shard.file()),
          layout_(shard.layout()),
          options_(options),
          table_(choose_table(file_, options.dataset)),
          transposed_(options.transpose.value_or(file_.from_matlab)) {}

    void open() {
        layout_.name = file_.name_of(table_);
        layout_.named = true;
        shard_.table = table_;
        shard_.is_transposed = transposed_;
        choose_cuts(shard_.file(), table_, options_);
        lay_out();
        if (layout_.rows == 0) return;
        if (layout_.fields.empty()) throw input_error(layout_.name + " has no columns");
        if (layout_.named) number_repeated_names(layout_);
        for (const std::string& name : options_.wanted) add_side(name);
        if (!has_label()) add_label();
        settle_times();
        if (options_.wants_time) add_time();
        if (!shard_.may_grow()) return;
        layout_.warnings.push_back(
            fmt::format("{} is still being written. Only its first {} are read", file_.path,
                        counted(layout_.rows, "row")));
    }

private:
    void lay_out() {
        if (is_sparse(file_, table_)) {
            if (is_cell_ranger(file_, table_)) warn_of_feature_types(shard_, table_);
            return lay_out_array(sparse_part(file_, table_, transposed_));
        }
        if (is_coded_column(file_, table_) || file_.has_attribute(table_, "categories")) {
            if (auto column = member_part(file_, table_, false))
                return lay_out_array(std::move(*column));
        }
        if (file_.has_group(table_)) {
            lay_out_any_group();
        } else if (const Dataset dataset(file_, table_);
                   H5Tget_class(dataset.type) == H5T_COMPOUND) {
            refuse_transposing();
            lay_out_compound(shard_, dataset);
        } else if (auto part = array_part(dataset, transposed_)) {
            const std::vector<std::string> axes = dimensions_of(dataset);
            if (!axes.empty()) shard_.row_dimension = transposed_ ? axes.back() : axes.front();
            return lay_out_array(std::move(*part));
        } else if (file_.has_attribute(table_, "MATLAB_empty")) {
            return;
        } else {
            throw input_error(layout_.name + " is not a table, matrix or vector");
        }
        if (layout_.fields.empty() || has_label()) return;
        Field& first = layout_.fields.front();
        if (first.name.empty() || first.name == "rownames" || first.name == "Unnamed: 0") {
            first.role = Field::Role::label;
        }
    }

    void lay_out_any_group() {
        if (file_.has_attribute(table_, "MATLAB_sparse")) {
            throw input_error(layout_.name + " is a sparse matrix of MATLAB's. Save full() of it");
        }
        if (!file_.from_matlab) refuse_transposing();
        if (file_.from_shoal && table_ == "/layout") {
            lay_out_import(shard_);
        } else if (file_.has_attribute(table_, "pandas_type")) {
            lay_out_pandas(shard_, table_);
        } else if (is_data_frame(file_, table_)) {
            lay_out_data_frame(shard_, table_);
        } else {
            lay_out_group(shard_, table_, transposed_);
        }
    }

    void lay_out_array(Part part) {
        auto [row_names, column_names] = axis_names(file_, table_);
        if (transposed_) std::swap(row_names, column_names);
        label_ = row_names;
        if (is_under_rows(file_, table_) && table_ != "/rows/id" && !transposed_ &&
            file_.has_dataset("/rows/id")) {
            label_ = "/rows/id";
        }
        if (!part.row_shape.empty()) other_axis_ = part.row_shape.back();
        std::vector<std::string> names =
            column_names.empty() ? std::vector<std::string>{} : read_names(file_, column_names);
        layout_.sparse_entries = part.store ? part.store->sparse_entries() : std::nullopt;
        layout_.has_terms = is_corpus(file_, table_);
        if (layout_.has_terms) {
            std::vector<std::string> others =
                file_.has_group("/obs") ? file_.members("/obs") : std::vector<std::string>();
            others.emplace_back("id");
            for (std::string& name : names)
                name = std::ranges::count(others, name) > 0 ? quoted_term(name) : name;
        }
        lay_out_matrix(shard_, std::move(part), names);
    }

    void refuse_transposing() const {
        if (options_.transpose != true) return;
        throw input_error(layout_.name + " has named columns, and --transpose is for matrices");
    }

    bool has_label() const {
        return std::ranges::count(layout_.fields, Field::Role::label, &Field::role) > 0;
    }

    bool has_field(const std::string& name) const {
        return std::ranges::any_of(layout_.fields, [&](const Field& field) {
            return field.name == name || field.bundle == name;
        });
    }

    /// Turns the date fields in `raw_times` back into their stored numbers, and warns of calendars
    /// with days that do not exist.
    void settle_times() {
        std::vector<std::string> as_numbers;
        std::vector<std::string> unreal;
        // Filled only if the file has a time, since a wide model asks for many.
        std::set<std::string_view> raw_times;
        for (Index j = 0; j < std::ssize(layout_.fields); ++j) {
            const std::string name = layout_.fields[j].name;
            const std::optional<TimeUnits> time = shard_.part_of(j).coding.time;
            if (time && raw_times.empty())
                raw_times.insert(options_.raw_times.begin(), options_.raw_times.end());
            if (time && raw_times.contains(name)) {
                shard_.use_stored_numbers(j);
                as_numbers.push_back(name);
            } else if (time && time->has_unreal_days()) {
                unreal.push_back(name);
            }
        }
        if (!as_numbers.empty()) {
            layout_.warnings.push_back(
                fmt::format("the times in {} are read as the numbers that the file stores, since "
                            "the model or --where takes them as numbers. To compare with a date, "
                            "write it whole, as in '{}>=2003-01-01'",
                            listed(as_numbers, 3), as_numbers.front()));
        }
        if (unreal.empty()) return;
        layout_.warnings.push_back(
            fmt::format("the calendar of {} has days that do not exist, such as February 30. They "
                        "are read as their month's last",
                        listed(unreal, 3)));
    }

    void add_time() {
        std::optional<Part> part = time_part(shard_);
        if (!part || has_field(last_name(part->path))) return;
        for (Index j = 0; j < std::ssize(layout_.fields); ++j) {
            if (shard_.part_of(j).path == part->path) return;
        }
        const std::string name = last_name(part->path);
        // A pattern such as --columns '*' must not catch a column that only reports need.
        const auto catches = [&](const std::string& pattern) {
            return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
        };
        if (std::ranges::any_of(options_.wanted, catches)) return;
        shard_.add_member(name, std::move(*part), Field::Role::side);
    }

    void add_label() {
        std::optional<Part> part = shard_.take_index();
        const bool from_pandas = part.has_value();
        if (!label_.empty()) {
            file_.require_no_obstacle(label_);
            part = member_part(file_, label_, false);
        }
        if (!part || part->columns() != 1) return;
        std::string name = from_pandas ? "index" : last_name(label_);
        // If the user named the label column, it is a side field already and only changes its role.
        for (Index j = 0; j < std::ssize(layout_.fields); ++j) {
            if (layout_.fields[j].name != name || shard_.part_of(j).path != label_) continue;
            layout_.fields[j].role = Field::Role::label;
            return;
        }
        while (has_field(name)) name += '_';
        shard_.add_member(name, std::move(*part), Field::Role::label);
        shard_.ends_with_index = from_pandas && std::ranges::count(options_.wanted, name) == 0;
    }

    void add_side(const std::string& name) {
        if (name.empty() || has_field(name)) return;
        std::vector<std::string> paths;
        for (const std::string& group : side_groups(file_, table_)) {
            paths.push_back(child_path(group, name));
        }
        if (layout_.has_terms) paths = {"/obs/" + escaped_name(name), child_path("/", name)};
        if (is_under_rows(file_, table_))
            paths.insert(paths.begin(), "/rows/" + escaped_name(name));
        for (const std::string& path : paths) {
            file_.require_no_obstacle(path);
            if (!member_rows(file_, path, true)) continue;
            if (!rename_member(path, name)) {
                shard_.add_member(name, side_part(path), Field::Role::side);
            }
            return;
        }
    }

    /// A column that is asked for by its path must not stay among the features under its bare name.
    bool rename_member(const std::string& path, const std::string& name) {
        if (path == table_) return false;
        for (Index j = 0; j < std::ssize(layout_.fields); ++j) {
            Field& field = layout_.fields[j];
            if (shard_.part_of(j).path != path || field.role != Field::Role::value ||
                !field.bundle.empty() || std::ranges::count(options_.wanted, field.name) > 0) {
                continue;
            }
            field.name = name;
            field.role = Field::Role::side;
            return true;
        }
        return false;
    }

    Part side_part(const std::string& path) const {
        const bool flat = file_.has_dataset(path) && Dataset(file_, path).lies_flat();
        Part part = member_part(file_, path, flat).value();
        const Index length = part.store->rows();
        if (part.columns() != 1) {
            throw input_error(fmt::format("{} has {}, where one value for each row is needed",
                                          file_.name_of(path), counted(part.columns(), "column")));
        }
        const std::string dimension = member_rows(file_, path, true).value().dimension;
        if (length == layout_.rows && !lies_along_rows(shard_, dimension)) {
            throw input_error(fmt::format("{} lies along {}, but the rows of {} lie along {}",
                                          file_.name_of(path), last_name(dimension), layout_.name,
                                          last_name(shard_.row_dimension)));
        }
        if (length == layout_.rows) return part;
        const std::string advice = fmt::format(". That fits its other axis: give {}",
                                               transposed_ ? "--no-transpose" : "--transpose");
        throw input_error(fmt::format(
            "{} has {}, but {} has {}{}", file_.name_of(path), counted(length, "value"),
            layout_.name, counted(layout_.rows, "row"), length == other_axis_ ? advice : ""));
    }

    Hdf5Shard& shard_;
    const InputFile& file_;
    SourceLayout& layout_;
    const SourceOptions& options_;
    std::string table_;
    bool transposed_;
    std::string label_;      // the path of row names that lie outside the table
    Index other_axis_ = -1;  // the row count if the matrix were transposed
};

}  // namespace

std::shared_ptr<Hdf5Shard> open_shard(const std::string& file, const SourceOptions& options,
                                      const ReadingResources& resources) {
    const auto held = lock();
    auto shard = std::make_shared<Hdf5Shard>(file, resources);
    ShardOpener(*shard, options).open();
    return shard;
}

std::vector<std::string> other_columns(const Hdf5Shard& shard) {
    const auto held = lock();
    const InputFile& file = shard.file();
    std::set<std::string> taken;
    for (Index j = 0; j < std::ssize(shard.layout().fields); ++j) {
        taken.insert(shard.part_of(j).path);
    }
    std::vector<std::string> names;
    for (const std::string& group : side_groups(file, shard.table)) {
        for (const std::string& name : file.members(group)) {
            const std::string path = child_path(group, name);
            const auto rows = taken.contains(path) ? std::nullopt : member_rows(file, path, true);
            if (!rows || rows->length != shard.layout().rows ||
                !lies_along_rows(shard, rows->dimension) || !is_one_column(file, path)) {
                continue;
            }
            names.push_back(is_under_rows(file, path) ? unescaped_name(name) : name);
        }
    }
    return names;
}

}  // namespace shoal::h5
