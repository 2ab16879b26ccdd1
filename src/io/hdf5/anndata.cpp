#include <fmt/format.h>

#include "core/text.hpp"
#include "io/hdf5/forms.hpp"
#include "io/hdf5/objects.hpp"

namespace shoal::h5 {
namespace {

/// "csr", "csc" or nothing.
std::string sparse_format(const InputFile& file, const std::string& path) {
    if (is_corpus(file, path)) return "csr";
    const std::string encoding = file.text(path, "encoding-type");
    if (encoding == "csr_matrix" || encoding == "csc_matrix") return encoding.substr(0, 3);
    return file.text(path, "h5sparse_format");
}

std::string frame_index(const InputFile& file, const std::string& frame) {
    return is_data_frame(file, frame) ? child_path(frame, file.text(frame, "_index")) : "";
}

}  // namespace

bool is_corpus(const InputFile& file, const std::string& path) {
    return file.from_shoal && path == "/X" && file.has_dataset("/model/vocabulary/terms");
}

bool is_sparse(const InputFile& file, const std::string& path) {
    return !sparse_format(file, path).empty();
}

Part sparse_part(const InputFile& file, const std::string& group, bool transposed) {
    const std::string name = file.name_of(group);
    if (sparse_format(file, group) == "csc" && !transposed) {
        throw input_error(name +
                          " is a CSC matrix, which cannot be read row by row. Save it as CSR, "
                          "after adata.X = adata.X.tocsr()");
    }
    if (sparse_format(file, group) != "csc" && transposed) {
        throw input_error(name + " is a CSR matrix, which cannot be read with --transpose");
    }
    auto stated = file.attribute(group, "shape");
    if (!stated) stated = file.attribute(group, "h5sparse_shape");
    if (is_corpus(file, group)) stated = read_array(file.id, "/X/shape", reading(name));
    Shape shape = stated && !is_real(stated->type()) ? stated->to_vector<Index>() : Shape{};
    if (shape.size() != 2) throw input_error(name + " is damaged: it states no shape");
    if (transposed) std::swap(shape[0], shape[1]);
    if (shape[0] < 0 || shape[0] > most_rows || shape[1] < 0 || shape[1] > most_columns) {
        throw input_error(fmt::format("{} has the shape {}, past the limits of {} and {}", name,
                                      format_shape(shape), counted(most_rows, "row"),
                                      counted(most_columns, "column")));
    }
    Part part{.path = group, .row_shape = {shape[1]}};
    part.store = open_sparse_rows(file, group, shape, part.coding);
    return part;
}

bool is_data_frame(const InputFile& file, const std::string& path) {
    return file.has_attribute(path, "_index") && file.has_group(path);
}

void lay_out_data_frame(Shard& shard, const std::string& group) {
    const InputFile& file = shard.file();
    const std::string index = frame_index(file, group);
    auto label = member_part(file, index, false);
    if (!label) throw input_error(shard.layout().name + " is damaged: its index is lost");
    shard.layout().rows = label->store->rows();
    shard.add_member(last_name(index), std::move(*label), Field::Role::label);
    const Array order = file.attribute(group, "column-order").value_or(Array());
    std::vector<std::string> unusable;
    for (const std::string& name : order.texts()) {
        if (auto part = member_part(file, child_path(group, name), false)) {
            shard.add_member(name, std::move(*part));
        } else {
            unusable.push_back(name);
        }
    }
    note_left_out(shard, unusable, "neither numbers nor text");
}

std::pair<std::string, std::string> axis_names(const InputFile& file, const std::string& matrix) {
    if (is_corpus(file, matrix))
        return {file.has_dataset("/rows/id") ? "/rows/id" : "", "/model/vocabulary/terms"};
    const std::string parent = parent_path(matrix);
    if (matrix == "/X" || parent == "/layers") {
        return {frame_index(file, "/obs"), frame_index(file, "/var")};
    }
    if (matrix == "/raw/X") return {frame_index(file, "/obs"), frame_index(file, "/raw/var")};
    if (parent == "/obsm" || parent == "/obsp") return {frame_index(file, "/obs"), ""};
    if (parent == "/varm" || parent == "/varp") return {frame_index(file, "/var"), ""};
    return {};
}

}  // namespace shoal::h5
