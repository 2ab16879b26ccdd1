#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "io/hdf5/forms.hpp"

namespace shoal::h5 {
namespace {

/// The outermost group around a dataset that another program has written as one table.
std::optional<std::string> enclosing_table(const InputFile& file, std::string path) {
    std::optional<std::string> found;
    while (path != "/") {
        path = parent_path(path);
        if (file.has_attribute(path, "pandas_type") || is_sparse(file, path) ||
            is_data_frame(file, path)) {
            found = path;
        }
    }
    return found;
}

/// MATLAB's cells and objects, PyTables' indexes, and netCDF's axes.
bool is_bookkeeping(const InputFile& file, const std::string& path) {
    return path.starts_with("/#") || path.find("/_i_") != std::string::npos ||
           file.text(path, "CLASS") == "DIMENSION_SCALE";
}

struct TableCandidates {
    std::set<std::string> tables;
    std::set<std::string> vectors;
};

TableCandidates find_candidates(const InputFile& file) {
    struct Members {
        std::set<Index> lengths;
        Index count = 0;
        Index vectors = 0;
    };
    std::map<std::string, Members> groups;
    TableCandidates found;
    for (const std::string& path : dataset_paths(file.id)) {
        if (is_bookkeeping(file, path)) continue;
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
        const bool vector = dataset.is_vector() && (file.from_matlab || !dataset.lies_flat());
        (vector ? found.vectors : found.tables).insert(path);
        Members& members = groups[parent_path(path)];
        members.lengths.insert(*rows);
        ++members.count;
        members.vectors += vector ? 1 : 0;
    }
    for (const auto& [group, members] : groups) {
        // A matrix at the top is the table, and the vectors beside it are its target and the like.
        const bool has_columns = group == "/" ? found.tables.empty() : members.vectors > 0;
        if (has_columns && members.count > 1 && members.lengths.size() == 1) {
            found.tables.insert(group);
        }
    }
    return found;
}

std::string default_table(const InputFile& file) {
    if (file.from_shoal && file.has_group("/layout")) return "/layout";
    if (exists(file.id, "/X")) return "/X";
    const TableCandidates found = find_candidates(file);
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
