#include "io/hdf5/objects.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "table/rows/text_outputs.hpp"

namespace shoal::h5 {
namespace {

using Read = std::function<void(hid_t memory_type, void* out)>;

void read_texts(hid_t stored, std::span<std::string> texts, const Read& read) {
    const Id type(H5Tcopy(stored));
    if (H5Tis_variable_str(stored) > 0) {
        std::vector<char*> pointers(texts.size());
        read(type, static_cast<void*>(pointers.data()));
        for (std::size_t i = 0; i < texts.size(); ++i) {
            if (pointers[i] != nullptr) texts[i] = pointers[i];
            H5free_memory(pointers[i]);
        }
        return;
    }
    const std::size_t width = H5Tget_size(stored);
    const bool space_padded = H5Tget_strpad(stored) == H5T_STR_SPACEPAD;
    std::string all(texts.size() * width, '\0');
    read(type, all.data());
    for (std::size_t i = 0; i < texts.size(); ++i) {
        texts[i].assign(&all[i * width], strnlen(&all[i * width], width));
        if (space_padded) texts[i].erase(texts[i].find_last_not_of(' ') + 1);
    }
}

Array read_values(hid_t stored, Type type, const Shape& shape, const Read& read) {
    Array array(type, shape);
    if (array.size() == 0) return array;
    if (type == Type::text) {
        read_texts(stored, array.texts(), read);
    } else {
        read(native_type(type), array.bytes().data());
    }
    return array;
}

Index longest_of(const Array& texts) {
    Index longest = 1;
    for (const std::string& text : texts.texts()) longest = std::max(longest, std::ssize(text));
    return longest;
}

/// An array as HDF5 takes it.
struct Encoded {
    Encoded(const Array& array, bool has_varying_texts) {
        if (array.type() != Type::text) {
            type = Id(H5Tcopy(native_type(array.type())));
            data = array.bytes().data();
        } else if (has_varying_texts) {
            for (const std::string& text : array.texts()) pointers.push_back(text.c_str());
            type = varying_text_type();
            data = static_cast<const void*>(pointers.data());
        } else {
            const Index width = longest_of(array);
            padded.reserve(array.size() * width);
            for (const std::string& text : array.texts())
                padded.append(text).append(width - text.size(), '\0');
            type = text_type(width);
            data = padded.data();
        }
    }

    Id type;
    std::string padded;
    std::vector<const char*> pointers;
    const void* data;
};

}  // namespace

bool exists(hid_t location, const std::string& path) {
    return H5Oexists_by_name(location, path.c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::string> dataset_paths(hid_t file, const std::string& group,
                                       std::vector<std::string>* unopened) {
    struct Search {
        std::string prefix;
        std::vector<std::string> paths;
        std::vector<std::string> unopened;
    } search{group.ends_with('/') ? group : group + '/'};
    const auto visit = [](hid_t base, const char* name, const H5L_info_t*, void* data) -> herr_t {
        auto* found = static_cast<Search*>(data);
        const Id object(H5Oopen(base, name, H5P_DEFAULT));
        if (object.valid() && H5Iget_type(object) == H5I_DATASET) {
            found->paths.push_back(found->prefix + name);
        }
        if (!object.valid()) found->unopened.push_back(found->prefix + name);
        return 0;
    };
    H5Lvisit_by_name(file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, visit, &search, H5P_DEFAULT);
    if (unopened != nullptr) *unopened = std::move(search.unopened);
    return search.paths;
}

std::optional<Type> type_for(hid_t stored) {
    const std::size_t size = H5Tget_size(stored);
    switch (H5Tget_class(stored)) {
        case H5T_STRING:
            return Type::text;
        case H5T_FLOAT:
            return size <= 4 ? Type::f32 : Type::f64;
        case H5T_ENUM:
            return type_for(Id(H5Tget_super(stored)));
        case H5T_INTEGER: {
            const bool sign = H5Tget_sign(stored) == H5T_SGN_2;
            if (size == 1) return sign ? Type::i8 : Type::u8;
            if (size == 2) return sign ? Type::i16 : Type::u16;
            if (size <= 4) return sign ? Type::i32 : Type::u32;
            return sign ? Type::i64 : Type::u64;
        }
        default:
            return std::nullopt;
    }
}

Array read_selection(hid_t dataset, hid_t space, const Shape& shape, const Checker& check) {
    const Id stored = check.own(H5Dget_type(dataset));
    return read_values(
        stored, type_for(stored).value_or(Type::f64), shape, [&](hid_t type, void* out) {
            check(H5Dread(dataset, type, make_space(shape), space, H5P_DEFAULT, out));
        });
}

Array read_array(hid_t file, const std::string& path, const Checker& check) {
    const Id dataset = check.own(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
    const Id space = check.own(H5Dget_space(dataset));
    return read_selection(dataset, space, shape_of_space(space), check);
}

Record read_group(hid_t file, const std::string& group, const Checker& check) {
    Record record;
    if (!exists(file, group)) return record;
    for (const std::string& path : dataset_paths(file, group)) {
        record.put(path.substr(group.size() + 1), read_array(file, path, check));
    }
    return record;
}

std::optional<Array> read_attribute(hid_t object, const std::string& name) {
    if (H5Aexists(object, name.c_str()) <= 0) return std::nullopt;
    const Checker check = reading("the attribute " + name);
    const Id attribute = check.own(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    const Id stored = check.own(H5Aget_type(attribute));
    const auto type = type_for(stored);
    if (!type) return std::nullopt;
    return read_values(stored, *type, shape_of_space(Id(H5Aget_space(attribute))),
                       [&](hid_t memory, void* out) { check(H5Aread(attribute, memory, out)); });
}

Id create_dataset(hid_t file, const std::string& path, hid_t type, const Shape& shape,
                  const Checker& check) {
    const Id links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_char_encoding(links, H5T_CSET_UTF8);
    const Id layout(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
    if (H5Tis_variable_str(type) <= 0)
        H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);  // HDF5 insists for those
    H5Pset_obj_track_times(layout, false);
    return check.own(
        H5Dcreate2(file, path.c_str(), type, make_space(shape), links, layout, H5P_DEFAULT));
}

void write_array(hid_t file, const std::string& path, const Array& array, const Checker& check) {
    Index total = 0;
    for (const std::string& text : array.texts()) total += std::ssize(text);
    const Encoded encoded(array, padding_is_wasteful(longest_of(array), total, array.size()));
    const Id dataset = create_dataset(file, path, encoded.type, array.shape(), check);
    if (array.size() == 0) return;
    check(H5Dwrite(dataset, encoded.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, encoded.data));
}

void write_varying_texts(hid_t dataset, Index first_row, const Array& texts, const Checker& check) {
    const Encoded encoded(texts, true);
    const Id space = check.own(H5Dget_space(dataset));
    select_rows(space, {first_row, first_row + texts.shape().front()});
    check(H5Dwrite(dataset, encoded.type, make_space(texts.shape()), space, H5P_DEFAULT,
                   encoded.data));
}

void write_attribute(hid_t object, const std::string& name, const Array& array,
                     const Checker& check) {
    // h5py shows a text attribute as `str` only if its length is variable.
    const Encoded encoded(array, true);
    const Id attribute = check.own(H5Acreate2(object, name.c_str(), encoded.type,
                                              make_space(array.shape()), H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, encoded.type, encoded.data));
}

}  // namespace shoal::h5
