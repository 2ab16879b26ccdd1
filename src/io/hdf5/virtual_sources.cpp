#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "core/text.hpp"
#include "io/hdf5/dataset.hpp"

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

/// Looks where HDF5 does, in its order.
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

void collect_sources(hid_t dataset, const std::string& name, Index depth,
                     std::vector<Id>& sources) {
    const Checker check = reading(name);
    const Id creation = check.own(H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) != H5D_VIRTUAL) return;
    if (depth > 16) throw input_error(name + " is a virtual dataset that draws on itself");
    std::size_t mappings = 0;
    check(H5Pget_virtual_count(creation, &mappings));
    std::set<std::pair<std::string, std::string>> seen;
    for (std::size_t i = 0; i < mappings; ++i) {
        const auto file = mapped_name(H5Pget_virtual_filename, creation, i);
        const auto path = mapped_name(H5Pget_virtual_dsetname, creation, i);
        if (!file || !path || !seen.emplace(*file, *path).second) continue;
        const auto found = find_source_file(*file, file_of(dataset));
        if (!found) {
            throw input_error(
                fmt::format("{} is a virtual dataset, and its source {} is lost. Put it beside "
                            "the file, or name its folder in HDF5_VDS_PREFIX",
                            name, *file));
        }
        Id source(H5Dopen2(open_file(*found), path->c_str(), H5P_DEFAULT));
        if (!source.valid()) {
            throw input_error(
                fmt::format("{} is a virtual dataset, and its source {} has no dataset {}", name,
                            *file, *path));
        }
        collect_sources(source, name, depth + 1, sources);
        sources.push_back(std::move(source));
    }
}

}  // namespace

std::vector<Id> open_virtual_sources(const Dataset& dataset) {
    std::vector<Id> sources;
    collect_sources(dataset.id, dataset.name(), 0, sources);
    return sources;
}

}  // namespace shoal::h5
