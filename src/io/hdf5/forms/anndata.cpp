#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/objects.hpp"

namespace shoal::h5 {
namespace {

std::string frame_index(const InputFile& file, const std::string& frame) {
    return is_data_frame(file, frame) ? child_path(frame, file.text(frame, "_index")) : "";
}

}  // namespace

bool is_data_frame(const InputFile& file, const std::string& path) {
    return file.has_attribute(path, "_index") && file.has_group(path);
}

void lay_out_data_frame(Hdf5Shard& shard, const std::string& group) {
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
        } else if (!add_unopened_member(shard, group, name)) {
            unusable.push_back(name);
        }
    }
    warn_left_out(shard.layout(), unusable, "neither numbers nor text");
}

std::pair<std::string, std::string> axis_names(const InputFile& file, const std::string& matrix) {
    if (is_corpus(file, matrix))
        return {file.has_dataset("/rows/id") ? "/rows/id" : "", "/model/vocabulary/terms"};
    if (is_cell_ranger(file, matrix)) return cell_ranger_names(file, matrix);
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
