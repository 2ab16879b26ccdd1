#include <fmt/format.h>

#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/storage/sparse_store.hpp"
#include "shoal/core/text.hpp"

// A group with the vectors `data`, `indices` and `indptr`, as AnnData, Cell Ranger and
// `shoal index` write it.

namespace shoal::h5 {
namespace {

/// "csr", "csc" or nothing.
std::string stated_format(const InputFile& file, const std::string& path) {
    const std::string encoding = file.text(path, "encoding-type");
    if (encoding == "csr_matrix" || encoding == "csc_matrix") return encoding.substr(0, 3);
    return file.text(path, "h5sparse_format");
}

bool has_members(const InputFile& file, const std::string& group,
                 std::initializer_list<const char*> names) {
    return std::ranges::all_of(
        names, [&](const char* name) { return file.has_dataset(child_path(group, name)); });
}

Shape stated_shape(const InputFile& file, const std::string& group) {
    auto stated = file.attribute(group, "shape");
    if (!stated) stated = file.attribute(group, "h5sparse_shape");
    if (const std::string path = child_path(group, "shape");
        !stated && file.has_dataset(path) && Dataset(file, path).shape == Shape{2})
        stated = read_array(file.id, path, reading(file.name_of(path)));
    Shape shape = stated && !is_real(stated->type()) ? stated->to_vector<Index>() : Shape{};
    if (shape.size() != 2)
        throw input_error(file.name_of(group) + " is damaged: it states no shape");
    return shape;
}

}  // namespace

bool is_corpus(const InputFile& file, const std::string& path) {
    return file.from_shoal && path == "/X" && file.has_dataset("/model/vocabulary/terms");
}

bool is_cell_ranger(const InputFile& file, const std::string& path) {
    return has_members(file, path, {"barcodes", "indptr"});
}

bool is_sparse(const InputFile& file, const std::string& path) {
    return !stated_format(file, path).empty() ||
           has_members(file, path, {"indptr", "indices", "data"});
}

Part sparse_part(const InputFile& file, const std::string& group, bool transposed) {
    Shape shape = stated_shape(file, group);
    const std::string format = stated_format(file, group);
    bool by_rows = format.empty()
                       ? Dataset(file, child_path(group, "indptr")).shape == Shape{shape[0] + 1}
                       : format == "csr";
    // Cell Ranger has a column for each cell, and the cells are the rows here.
    if (is_cell_ranger(file, group)) {
        by_rows = false;
        transposed = !transposed;
    }
    if (transposed) {
        std::swap(shape[0], shape[1]);
        by_rows = !by_rows;
    }
    if (shape[0] < 0 || shape[0] > most_rows || shape[1] < 0 || shape[1] > most_columns) {
        throw input_error(fmt::format("{} has the shape {}, past the limits of {} and {}",
                                      file.name_of(group), format_shape(shape),
                                      counted(most_rows, "row"), counted(most_columns, "column")));
    }
    CompressedMatrix matrix(file, group, shape, by_rows);
    Part part{.path = group, .coding = matrix.dense_coding(), .row_shape = {shape[1]}};
    part.store =
        by_rows ? open_csr(std::move(matrix)) : open_csc(std::move(matrix), file.resources);
    return part;
}

std::pair<std::string, std::string> cell_ranger_names(const InputFile& file,
                                                      const std::string& group) {
    for (const char* names : {"features/name", "gene_names", "features/id", "genes"}) {
        if (file.has_dataset(child_path(group, names)))
            return {child_path(group, "barcodes"), child_path(group, names)};
    }
    return {child_path(group, "barcodes"), ""};
}

void warn_of_feature_types(Hdf5Shard& shard, const std::string& group) {
    const std::string path = child_path(group, "features/feature_type");
    if (!shard.file().has_dataset(path)) return;
    std::map<std::string, Index> counts;
    for (const std::string& type : read_names(shard.file(), path)) ++counts[type];
    if (counts.size() < 2) return;
    std::vector<std::string> types;
    types.reserve(counts.size());
    for (const auto& [type, count] : counts)
        types.push_back(fmt::format("{} of {}", format_count(count), type));
    shard.layout().warnings.push_back("the features are of several types, and all are read: " +
                                      listed(types));
}

}  // namespace shoal::h5
