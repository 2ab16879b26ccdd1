#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/forms/netcdf.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

/// The outermost group around a dataset that another program has written as one table.
std::optional<std::string> enclosing_table(const InputFile& file, std::string path) {
    std::optional<std::string> found;
    while (path != "/") {
        path = parent_path(path);
        if (file.has_attribute(path, "pandas_type") || is_sparse(file, path) ||
            is_data_frame(file, path) || is_coded_column(file, path)) {
            found = path;
        }
    }
    return found;
}

/// MATLAB's cells and objects, PyTables' indexes, astropy's notes, and netCDF's axes.
bool is_bookkeeping(const InputFile& file, const std::string& path) {
    return path.starts_with("/#") || path.find("/_i_") != std::string::npos ||
           path.ends_with(".__table_column_meta__") ||
           file.text(path, "CLASS") == "DIMENSION_SCALE";
}

struct TableCandidates {
    std::set<std::string> tables;
    std::set<std::string> vectors;
};

TableCandidates find_candidates(const InputFile& file, const std::vector<std::string>& paths) {
    struct Members {
        std::set<RowAxis> axes;
        Index count = 0;
        Index vectors = 0;
    };
    std::map<std::string, Members> groups;
    TableCandidates found;
    std::set<std::string> describing;
    for (const std::string& path : paths)
        std::ranges::move(describing_variables(file, path),
                          std::inserter(describing, describing.end()));
    for (const std::string& path : paths) {
        if (is_bookkeeping(file, path) || (describing.contains(path) && !is_one_column(file, path)))
            continue;
        if (const auto table = enclosing_table(file, path)) {
            found.tables.insert(*table);
            continue;
        }
        const Dataset dataset(file, path);
        if (H5Tget_class(dataset.type) == H5T_COMPOUND && !dataset.shape.empty()) {
            found.tables.insert(path);
        }
        const auto rows = member_rows(file, path, file.from_matlab);
        if (!rows) continue;
        // Outside MATLAB, 1 by N is a matrix of one row, as in a small shard.
        const bool vector = is_one_column(file, path) &&
                            (file.from_matlab || !dataset.lies_flat() || spells_texts(dataset));
        (vector ? found.vectors : found.tables).insert(path);
        Members& members = groups[parent_path(path)];
        members.axes.insert(*rows);
        ++members.count;
        members.vectors += vector ? 1 : 0;
    }
    for (const auto& [group, members] : groups) {
        // A matrix at the top is the table, and the vectors beside it are its target and the like.
        const bool has_columns = group == "/" ? found.tables.empty() : members.vectors > 0;
        if (has_columns && members.count > 1 && members.axes.size() == 1) {
            found.tables.insert(group);
        }
    }
    return found;
}

std::string default_table(const InputFile& file) {
    if (file.from_shoal && file.has_group("/layout")) return "/layout";
    file.require_no_obstacle("/X");
    if (exists(file.id, "/X")) return "/X";
    std::vector<std::string> unopened;
    const TableCandidates found = find_candidates(file, dataset_paths(file.id, "/", &unopened));
    if (!unopened.empty()) {
        throw input_error(file.obstacle_at(unopened[0]).value_or(file.path + " is damaged") +
                          ". If that is not the table, name the table with --dataset");
    }
    const std::set<std::string>& best = found.tables.empty() ? found.vectors : found.tables;
    if (best.size() == 1) return *best.begin();
    if (best.empty()) throw input_error(file.path + " holds no table, matrix or vector");
    throw input_error(fmt::format("{} has no /X. Choose one of these with --dataset: {}", file.path,
                                  listed(std::vector(best.begin(), best.end()))));
}

}  // namespace

std::string choose_table(const InputFile& file, const std::string& dataset) {
    if (dataset.empty()) return default_table(file);
    std::vector<std::string> steps = split(dataset, '/');
    std::erase(steps, "");
    std::string path = '/' + join(steps, "/");
    file.require_no_obstacle(path);
    if (exists(file.id, path)) return path;
    std::vector<std::string> paths;
    for (const std::string& other : dataset_paths(file.id)) {
        if (!other.starts_with("/#")) paths.push_back(enclosing_table(file, other).value_or(other));
    }
    paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
    throw input_error(fmt::format("{} has no dataset {}. It has {}", file.path, path,
                                  paths.empty() ? "none" : listed(paths)));
}

}  // namespace shoal::h5
