#pragma once

#include <filesystem>

#include "support/data.hpp"

namespace shoal::test {

/// Runs a test in an empty folder that all ranks share, with the program at hand. Everything here
/// is collective.
class InFolder : public testing::Test {
protected:
    InFolder();
    ~InFolder() override;

    static void save(const std::string& path, const Record& datasets);
    static void save(const std::string& path, const Matrix& x);
    static void save_text(const std::string& path, const std::string& text);
    static std::string text_of(const std::string& path);

    /// Every dataset of a file.
    static Record load(const std::string& path);
    static std::vector<std::string> files();

    /// Runs `shoal LINE`, whose words are split at spaces. Returns all that it printed.
    static std::string run(const std::string& line, const Communicator& ranks = world());

    /// Runs the line with an output, and returns all of that but `/run`.
    static Record result_of(const std::string& line);

    /// The same from the root alone.
    static Record serial_result_of(const std::string& line);

    /// The error that the line gives, which must leave no file behind.
    static std::string refusal(const std::string& line);

private:
    std::filesystem::path outer_ = std::filesystem::current_path();
    std::string folder_;
};

/// All of a result but `/run`, which has its times.
Record without_run(const Record& whole);

template <class T>
Record with(Record record, std::string_view path, const T& value) {
    record.set(path, value);
    return record;
}

}  // namespace shoal::test
