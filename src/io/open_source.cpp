#include "io/open_source.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <cstring>
#include <filesystem>

#include "core/text.hpp"
#include "io/files.hpp"
#include "parallel/per_thread.hpp"

namespace shoal {
namespace {

using Paths = std::vector<std::string>;

const Paths hdf5_extensions{".h5", ".hdf5", ".hdf", ".he5", ".h5ad", ".nc", ".nc4", ".mat"};
const Paths table_extensions{".csv", ".tsv", ".txt", ".dat", ".data"};

bool has_extension(const std::string& path, const Paths& extensions) {
    const std::string own = std::filesystem::path(path).extension();
    return std::ranges::any_of(extensions, [&](const std::string& other) {
        return strcasecmp(own.c_str(), other.c_str()) == 0;
    });
}

/// A folder of shards often holds a README or a log too, so the usual extensions come first.
Paths files_in_folder(const std::string& folder) {
    Paths all;
    std::error_code failure;
    for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
        const std::string name = entry.path().filename();
        const bool is_readme = strncasecmp(name.c_str(), "readme", 6) == 0;
        if (!entry.is_directory() && !is_readme && !name.starts_with('.') && !name.starts_with('_'))
            all.push_back(entry.path());
    }
    if (failure) throw input_error(fmt::format("cannot list {}: {}", folder, failure.message()));
    for (const Paths& extensions : {hdf5_extensions, table_extensions}) {
        Paths usual = all;
        std::erase_if(usual,
                      [&](const std::string& path) { return !has_extension(path, extensions); });
        if (!usual.empty()) return usual;
    }
    if (all.empty()) throw input_error(fmt::format("the folder {} holds no files", folder));
    return all;
}

Paths files_matching(const std::string& pattern) {
    glob_t found{};
    const int status = glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
    Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    if (status != 0) throw input_error("no file matches " + pattern);
    return paths;
}

Paths files_for(const std::string& word) {
    std::error_code absent;
    Paths paths{word};
    if (std::filesystem::is_directory(word, absent)) {
        paths = files_in_folder(word);
    } else if (!std::filesystem::exists(word, absent) &&
               word.find_first_of("*?[") != std::string::npos) {
        paths = files_matching(word);
    }
    std::ranges::sort(paths, in_natural_order);
    return paths;
}

std::optional<bool> either(bool yes, bool no, std::string_view option) {
    if (yes && no) throw input_error(fmt::format("give only one of --{0} and --no-{0}", option));
    return yes || no ? std::optional(yes) : std::nullopt;
}

/// The bytes of the longest text in each field, and 0 for numbers.
std::vector<Index> text_widths(const Team& team, const Partition& cut, const Source& source,
                               const std::vector<Index>& fields) {
    std::vector<Index> widths;
    std::vector<Index> unknown;
    std::vector<Index> places;
    for (const Index index : fields) {
        const Field& field = source.layout().fields[index];
        if (field.type == Type::text && field.text_width == 0) {
            unknown.push_back(index);
            places.push_back(std::ssize(widths));
        }
        widths.push_back(field.type == Type::text ? std::max<Index>(field.text_width, 1) : 0);
    }
    if (unknown.empty()) return widths;

    PerThread<std::vector<Index>> longest(widths);
    team.communicator().agree_on(team.for_each(cut.my_blocks(), [&](Index block) {
        const std::vector<Array> columns =
            source.read({.rows = cut.rows_in(block), .single_fields = unknown});
        std::vector<Index>& mine = longest.mine();
        for (std::size_t j = 0; j < columns.size(); ++j) {
            for (const std::string& text : columns[j].texts())
                mine[places[j]] = std::max(mine[places[j]], std::ssize(text));
        }
    }));
    widths =
        std::move(longest).total([](std::vector<Index>& most, const std::vector<Index>& other) {
            for (std::size_t j = 0; j < most.size(); ++j) most[j] = std::max(most[j], other[j]);
        });
    team.communicator().combine(widths, Communicator::Operation::max);
    return widths;
}

}  // namespace

bool is_hdf5(const std::string& path) {
    std::error_code absent;
    if (std::filesystem::is_other(path, absent)) {
        throw input_error(
            path +
            " is a pipe or a device, and ranks read a table in parts. Save it to a file first");
    }
    const File file = File::for_reading(path);
    const auto holds = [&](Index offset, std::string_view signature) {
        std::string found(signature.size(), '\0');
        if (offset + std::ssize(found) <= file.size())
            file.read_at(offset, std::as_writable_bytes(std::span(found)));
        return found == signature;
    };
    // The signature follows a user block of any power of two.
    for (Index offset = 0; offset < file.size(); offset = std::max<Index>(512, 2 * offset)) {
        if (holds(offset, "\x89HDF\r\n\x1a\n")) return true;
    }
    if (holds(0, "CDF\x01") || holds(0, "CDF\x02") || holds(0, "CDF\x05")) {
        throw input_error(path +
                          " is netCDF-3, which is not HDF5. Convert it: nccopy -k nc4 OLD NEW");
    }
    if (holds(0, "MATLAB 5"))
        throw input_error(path + " is in an older format of MATLAB. Save it with -v7.3");
    return has_extension(path, hdf5_extensions);
}

Paths find_files(const Communicator& communicator, const Paths& words) {
    return communicator.from_root([&] {
        Paths all;
        for (const std::string& word : words)
            std::ranges::move(files_for(word), std::back_inserter(all));
        return all;
    });
}

std::unique_ptr<Source> open_source(Team& team, const Paths& files, const FormatOptions& format,
                                    Paths wanted, Paths verbatim) {
    const SourceOptions options{
        .wanted = std::move(wanted),
        .verbatim = std::move(verbatim),
        .dataset = format.dataset,
        .transpose = either(format.transpose, format.no_transpose, "transpose"),
        .delimiter = format.delimiter,
        .decimal = format.decimal,
        .header = either(format.header, format.no_header, "header"),
        .skip = format.skip,
        .encoding = format.encoding,
        .missing = format.na,
        .only_start = format.only_sample};
    if (files.empty()) throw input_error("name a data file");
    const bool hdf5 = team.communicator().from_root([&] { return is_hdf5(files.front()); });
    return hdf5 ? open_hdf5_source(team, files, options) : open_text_source(team, files, options);
}

RowMap copy_fields(const Team& team, const Partition& cut, const Source& source,
                   const std::vector<Index>& fields) {
    const std::vector<Index> widths = text_widths(team, cut, source, fields);
    RowMap map{.sees_dropped_rows = true};
    for (std::size_t j = 0; j < fields.size(); ++j) {
        const Field& field = source.layout().fields[fields[j]];
        map.outputs.push_back({field.name, field.type, {}, widths[j]});
    }
    map.apply = [&source, fields, widths](const Block& block, const RowOutputs& out) {
        if (fields.empty()) return;
        const Range rows{block.first_row, block.first_row + block.rows()};
        const std::vector<Array> columns = source.read({.rows = rows, .single_fields = fields});
        for (Index j = 0; j < std::ssize(columns); ++j) {
            std::ranges::copy(columns[j].bytes(), out.get<std::byte>(j));
            for (Index i = 0; i < std::ssize(columns[j].texts()); ++i)
                store_text(columns[j].texts()[i], widths[j], out.get(j), i);
        }
    };
    return map;
}

}  // namespace shoal
