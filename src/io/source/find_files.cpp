#include <fmt/format.h>
#include <glob.h>
#include <strings.h>

#include <filesystem>
#include <set>

#include "io/source/file_kind.hpp"
#include "shoal/core/text.hpp"
#include "shoal/io/input.hpp"

namespace shoal {
namespace {

using Paths = std::vector<std::string>;

/// What Spark, editors and people leave beside a table's files.
bool is_marker(const std::string& name) {
    return name.starts_with('.') || name.starts_with('_') ||
           strncasecmp(name.c_str(), "readme", 6) == 0;
}

/// The files of one format, by extension: HDF5 if any, else Parquet, FITS or text. All files if no
/// extension is known.
Paths of_one_format(const Paths& files) {
    for (const FileKind kind :
         {FileKind::hdf5, FileKind::parquet, FileKind::fits, FileKind::text}) {
        Paths usual = files;
        std::erase_if(usual, [&](const std::string& path) { return kind_by_name(path) != kind; });
        if (!usual.empty()) return usual;
    }
    return files;
}

Paths files_in_folder(const std::string& folder, Paths& warnings) {
    Paths files;
    Paths folders;
    std::error_code failure;
    for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
        if (!is_marker(entry.path().filename()))
            (entry.is_directory() ? folders : files).push_back(entry.path());
    }
    if (failure) throw input_error(fmt::format("cannot list {}: {}", folder, failure.message()));
    if (files.empty()) {
        const std::string pattern = std::filesystem::path(folder) / "*/*";
        throw input_error(fmt::format(
            "the folder {} holds no files{}", folder,
            folders.empty() ? "" : fmt::format(". For those in its folders, give '{}'", pattern)));
    }
    Paths taken = of_one_format(files);
    std::set<std::string> names(taken.begin(), taken.end());
    // A file that was unpacked beside its original must not count twice.
    std::erase_if(taken, [&](const std::string& path) {
        return path.ends_with(".gz") && names.contains(path.substr(0, path.size() - 3));
    });

    names = {taken.begin(), taken.end()};
    Paths left_out;
    for (const std::filesystem::path path : files) {
        if (!names.contains(path)) left_out.push_back(path.filename());
    }
    for (const std::filesystem::path path : folders) left_out.push_back(path.filename() / "");
    std::ranges::sort(left_out, in_natural_order);
    if (!left_out.empty()) {
        warnings.push_back(fmt::format("the table is {} of the folder {}, without {}",
                                       counted(std::ssize(taken), "file"), folder,
                                       listed(left_out, 8)));
    }
    return taken;
}

Paths files_matching(const std::string& pattern) {
    glob_t found{};
    const int status = glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
    Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    if (status != 0) throw input_error("no file matches " + pattern);
    return paths;
}

Paths files_for(const std::string& word, Paths& warnings) {
    std::error_code absent;
    Paths paths{word};
    if (std::filesystem::is_directory(word, absent)) {
        paths = files_in_folder(word, warnings);
    } else if (!std::filesystem::exists(word, absent) &&
               word.find_first_of("*?[") != std::string::npos) {
        paths = files_matching(word);
    }
    std::ranges::sort(paths, in_natural_order);
    return paths;
}

}  // namespace

Paths find_files(const Communicator& communicator, const Paths& words, Paths* warnings) {
    Paths ignored;
    return communicator.from_root([&] {
        Paths all;
        for (const std::string& word : words) {
            std::ranges::move(files_for(word, warnings != nullptr ? *warnings : ignored),
                              std::back_inserter(all));
        }
        return all;
    });
}

}  // namespace shoal
