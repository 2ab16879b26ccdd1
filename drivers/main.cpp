#include "cli/program.hpp"

int main(int argc, char** argv) {
    const auto start = shoal::Clock::now();
    const std::vector<std::string> words(argv + 1, argv + argc);
    return shoal::run_as_program([&](const shoal::Session& session) {
        shoal::cli::run_program(session, words, start, /*may_exit=*/true);
    });
}
