#include "io/hdf5/storage/selection_reader.hpp"

#include <fmt/format.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "io/hdf5/coding.hpp"
#include "io/hdf5/storage/filters.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

/// The file's or dataset's name in a mapping. Nothing, if it is a pattern for any number of them.
template <class Get>
std::optional<std::string> mapped_name(Get get, hid_t creation, std::size_t mapping) {
    std::string name(std::max<Index>(get(creation, mapping, nullptr, 0), 0), '\0');
    get(creation, mapping, name.data(), name.size() + 1);
    for (auto at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
        if (name[at + 1] == 'b') return std::nullopt;
        name.erase(at, 1);
    }
    return name;
}

/// Finds a virtual dataset's source file, searching the same places in the same order as HDF5.
std::optional<std::string> find_source_file(std::filesystem::path name, const std::string& home) {
    if (name == ".") return home;
    std::error_code absent;
    if (name.is_absolute()) {
        if (std::filesystem::exists(name, absent)) return name;
        name = name.filename();
    }
    const std::string origin = std::filesystem::absolute(home).parent_path();
    const char* prefixes = std::getenv("HDF5_VDS_PREFIX");
    std::vector<std::string> folders = split(prefixes == nullptr ? "" : prefixes, ':');
    std::erase(folders, "");
    folders.insert(folders.end(),
                   {origin, ".", std::filesystem::canonical(home, absent).parent_path()});
    for (std::string& folder : folders) {
        constexpr std::string_view marker = "${ORIGIN}";
        if (folder.starts_with(marker)) folder.replace(0, marker.size(), origin);
        if (std::filesystem::exists(folder / name, absent)) return folder / name;
    }
    return std::nullopt;
}

/// A dataset may keep its values in plain files. HDF5 reads zeros past the end of those, so
/// this refuses one that is lost or cut short.
std::vector<std::string> external_files(hid_t dataset, hid_t creation, const std::string& name) {
    std::vector<std::string> files;
    const int count = H5Pget_external_count(creation);
    if (count <= 0) return files;
    std::array<char, PATH_MAX> text{};
    H5Pget_efile_prefix(Id(H5Dget_access_plist(dataset)), text.data(), text.size() - 1);
    const std::filesystem::path folder = text.data();
    hsize_t unplaced = H5Sget_simple_extent_npoints(Id(H5Dget_space(dataset))) *
                       H5Tget_size(Id(H5Dget_type(dataset)));
    for (int i = 0; i < count && unplaced > 0; ++i) {
        off_t offset = 0;
        hsize_t size = 0;
        reading(name)(H5Pget_external(creation, i, text.size() - 1, text.data(), &offset, &size));
        size = std::min(size, unplaced);
        unplaced -= size;
        const std::string& path = files.emplace_back(folder / text.data());
        std::error_code failure;
        const std::uintmax_t found = std::filesystem::file_size(path, failure);
        if (failure) {
            throw input_error(fmt::format(
                "{} keeps its values in {}, which is lost. Name its folder in HDF5_EXTFILE_PREFIX",
                name, path));
        }
        if (found >= offset + size) continue;
        throw input_error(
            fmt::format("{} keeps its values in {}, which is cut short: it has {} of {}", name,
                        path, format_count(static_cast<Index>(found)),
                        counted(static_cast<Index>(offset + size), "byte")));
    }
    return files;
}

/// Writes the dataset's fill value, for the elements that no mapping covers.
void fill_unmapped(hid_t dataset, hid_t memory, hid_t type, void* values, const Checker& check) {
    const Id creation = check.own(H5Dget_create_plist(dataset));
    H5D_fill_value_t kind{};
    check(H5Pfill_value_defined(creation, &kind));
    if (kind != H5D_FILL_VALUE_USER_DEFINED || !has_fixed_size(type)) return;
    std::vector<std::byte> value(H5Tget_size(type));
    check(H5Pget_fill_value(creation, type, value.data()));
    check(H5Dfill(value.data(), type, values, type, memory));
}

}  // namespace

SelectionReader::SelectionReader(hid_t dataset, std::string name, Index depth)
    : name_(std::move(name)), depth_(depth) {
    const Checker check = reading(name_);
    const Id creation = check.own(H5Dget_create_plist(dataset));
    chunk_ = chunk_shape(creation);
    files_ = external_files(dataset, creation, name_);
    files_.push_back(file_of(dataset));
    virtual_ = H5Pget_layout(creation) == H5D_VIRTUAL;
    if (!virtual_) return;
    if (depth > 16) throw input_error(name_ + " is a virtual dataset that draws on itself");
    std::size_t count = 0;
    check(H5Pget_virtual_count(creation, &count));
    for (std::size_t i = 0; i < count && !open_ended_; ++i) {
        open_ended_ = H5Sget_select_npoints(check.own(H5Pget_virtual_vspace(creation, i))) < 0;
    }
    for (std::size_t i = 0; i < count; ++i) add_mapping(dataset, creation, i);
}

void SelectionReader::add_mapping(hid_t dataset, hid_t creation, std::size_t number) {
    const Checker check = reading(name_);
    Id to = check.own(H5Pget_virtual_vspace(creation, number));
    const hssize_t size = H5Sget_select_npoints(to);
    const auto file = mapped_name(H5Pget_virtual_filename, creation, number);
    const auto path = mapped_name(H5Pget_virtual_dsetname, creation, number);
    if (size == 0 || !file || !path) return;
    const auto found = find_source_file(*file, file_of(dataset));
    if (!found) {
        throw input_error(
            fmt::format("{} is a virtual dataset, and its source {} is lost. Put it beside "
                        "the file, or name its folder in HDF5_VDS_PREFIX",
                        name_, *file));
    }
    if (open_ended_) {
        // What HDF5 cannot open would read as zeros. So open it as HDF5 will: with the home file's
        // access list, which has a lock again before release 1.14.4.
        const Checker check_source =
            reading(fmt::format("{}:{}, a source of {}", *found, *path, name_));
        Id holder = check.own(H5Iget_file_id(dataset));
        if (*file != ".") {
            const Id access = check.own(H5Fget_access_plist(holder));
            holder = check_source.own(H5Fopen(found->c_str(), H5F_ACC_RDONLY, access));
        }
        check_source.own(H5Dopen2(holder, path->c_str(), H5P_DEFAULT));
        return;
    }
    Mapping& mapping = mappings_.emplace_back(Mapping{
        *found, *path, check.own(H5Pget_virtual_srcspace(creation, number)), std::move(to)});
    const Id source = open_source(mapping);
    const SelectionReader inner(source, mapping.file + ':' + mapping.path, depth_ + 1);
    if (chunk_.empty()) chunk_ = inner.chunk();
    files_.insert(files_.end(), inner.files_.begin(), inner.files_.end());
    // A mapping records its selection, but not the source's shape.
    Id whole = check.own(H5Dget_space(source));
    if (H5Sget_select_type(mapping.from) == H5S_SEL_ALL) {
        mapping.from = std::move(whole);
    } else if (H5Sget_simple_extent_ndims(mapping.from) == H5Sget_simple_extent_ndims(whole)) {
        check(H5Sextent_copy(mapping.from, whole));
    }
    if (H5Sselect_valid(mapping.from) <= 0 || H5Sget_select_npoints(mapping.from) != size) {
        throw input_error(fmt::format(
            "{} is a virtual dataset, and its source {} has changed shape", name_, inner.name_));
    }
}

Id SelectionReader::open_source(const Mapping& mapping) const {
    Id source(H5Dopen2(open_file(mapping.file), mapping.path.c_str(), dataset_access()));
    if (source.valid()) return source;
    throw input_error(fmt::format("{} is a virtual dataset, and its source {} has no dataset {}",
                                  name_, mapping.file, mapping.path));
}

void SelectionReader::read(hid_t dataset, hid_t selection, hid_t memory,
                           const Destination& out) const {
    if (!virtual_ || open_ended_) return read_directly(dataset, selection, memory, out);
    const Checker check = reading(name_);
    fill_unmapped(dataset, memory, out.type, out.values, check);
    std::array<hsize_t, H5S_MAX_RANK> low{};
    std::array<hsize_t, H5S_MAX_RANK> high{};
    check(H5Sget_select_bounds(selection, low.data(), high.data()));
    for (const Mapping& mapping : mappings_) {
        if (check(H5Sselect_intersect_block(mapping.to, low.data(), high.data())) == 0) continue;
        const Id from =
            check.own(H5Sselect_project_intersection(mapping.to, mapping.from, selection));
        if (H5Sget_select_npoints(from) == 0) continue;
        const Id to = check.own(H5Sselect_project_intersection(selection, memory, mapping.to));
        const Id source = open_source(mapping);
        SelectionReader(source, mapping.file + ':' + mapping.path, depth_ + 1)
            .read(source, from, to, out);
    }
}

void SelectionReader::read_directly(hid_t dataset, hid_t selection, hid_t memory,
                                    const Destination& out) const {
    const Checker check = reading(name_);
    provide_lzf(dataset);
    try {
        check(H5Dread(dataset, out.type, memory, selection, out.transfer, out.values));
    } catch (const Error& error) {
        const auto filter = missing_filter(dataset);
        if (!filter) throw input_error(fmt::format("{}. The file may be damaged", error.what()));
        throw input_error(fmt::format(
            "{} needs the HDF5 filter {}, which is not installed. Set HDF5_PLUGIN_PATH to a folder "
            "with its plugin, or rewrite the file with 'h5repack -f GZIP=4' where there is one",
            name_, *filter));
    }
}

}  // namespace shoal::h5
