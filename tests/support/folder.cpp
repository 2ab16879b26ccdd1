#include "support/folder.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "cli/program.hpp"
#include "io/hdf5/objects.hpp"
#include "shoal/core/text.hpp"

namespace shoal::test {
namespace {

namespace fs = std::filesystem;

}  // namespace

Record without_run(const Record& whole) {
    Record rest;
    for (const auto& [path, array] : whole.entries()) {
        if (!path.starts_with("run/")) rest.put(path, array);
    }
    return rest;
}

InFolder::InFolder()
    : folder_(world().from_root([] {
          std::string pattern = fs::temp_directory_path() / "shoal-test-XXXXXX";
          return std::string(mkdtemp(pattern.data()));
      })) {
    fs::current_path(folder_);
}

InFolder::~InFolder() {
    world().agree([&] { fs::current_path(outer_); });
    world().on_root([&] { fs::remove_all(folder_); });
}

void InFolder::save(const std::string& path, const Record& datasets) {
    world().agree([] {});
    world().on_root([&] {
        const h5::Checker check = h5::writing(path);
        const h5::Id file =
            check.own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, h5::file_access()));
        for (const auto& [name, array] : datasets.entries())
            h5::write_array(file, name, array, check);
    });
}

void InFolder::save(const std::string& path, const Matrix& x) {
    save(path, with({}, "X", x));
}

void InFolder::save_text(const std::string& path, const std::string& text) {
    world().agree([] {});
    world().on_root([&] { std::ofstream(path, std::ios::binary) << text; });
}

std::string InFolder::text_of(const std::string& path) {
    return world().from_root([&] {
        std::ostringstream text;
        text << std::ifstream(path, std::ios::binary).rdbuf();
        return text.str();
    });
}

Record InFolder::load(const std::string& path) {
    return world().from_root([&] {
        const h5::Id file = h5::open_file(path);
        Record all;
        for (const std::string& name : h5::dataset_paths(file)) {
            all.put(name.substr(1), h5::read_array(file, name, h5::reading(path)));
        }
        return all;
    });
}

std::vector<std::string> InFolder::files() {
    return world().from_root([] {
        std::vector<std::string> names;
        for (const auto& entry : fs::directory_iterator("."))
            names.push_back(entry.path().filename());
        std::sort(names.begin(), names.end());
        return names;
    });
}

std::string InFolder::run(const std::string& line, const Communicator& ranks) {
    std::vector<std::string> words = split(line, ' ');
    std::erase(words, "");
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    std::exception_ptr failure;
    try {
        cli::run_program({ranks, stderr}, words, Clock::now());
    } catch (...) {
        failure = std::current_exception();
    }
    std::string printed = testing::internal::GetCapturedStdout();
    printed += testing::internal::GetCapturedStderr();
    if (failure) std::rethrow_exception(failure);
    ranks.broadcast(printed);
    return printed;
}

Record InFolder::result_of(const std::string& line) {
    run(line + " --force -o result.h5");
    return without_run(load("result.h5"));
}

Record InFolder::serial_result_of(const std::string& line) {
    world().on_root([&] { run(line + " --threads 1 --force -o result.h5", alone()); });
    return without_run(load("result.h5"));
}

std::string InFolder::refusal(const std::string& line) {
    const std::vector<std::string> before = files();
    const bool needs_output = line.find(" -o ") == std::string::npos && !line.starts_with("show");
    std::string message = refusal_of([&] { run(needs_output ? line + " -o refused.h5" : line); });
    EXPECT_EQ(files(), before) << line;
    return message;
}

}  // namespace shoal::test
