#include "cli/program.hpp"

#include <fmt/format.h>

#include "cli/arguments.hpp"
#include "cli/help.hpp"
#include "cli/job_file.hpp"
#include "io/source/source.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::cli {
namespace {

bool is_option(const std::string& word) {
    return word.starts_with('-');
}

bool asks_for_help(const std::string& word) {
    return word == "--help" || word == "-h";
}

std::string take_front(Words& words) {
    std::string word = std::move(words.front());
    words.erase(words.begin());
    return word;
}

/// The command line as a shell would take it again.
std::string quoted_command(const Words& words) {
    std::string line = "shoal";
    for (const std::string& word : words) {
        const bool plain = !word.empty() &&
                           word.find_first_of(" \t\n'\"\\$`*?[]<>|&;()!#~{}") == std::string::npos;
        line += plain ? ' ' + word : " '" + join(split(word, '\''), "'\\''") + '\'';
    }
    return line;
}

/// Takes the command and its method off the front of the words, or reads them from a job file.
Request start_request(const Communicator& world, Words& words) {
    Request request{.command = take_front(words)};
    if (request.command == "run") {
        if (words.empty() || is_option(words.front())) {
            throw input_error("name a job file first: shoal run JOB.toml [options]");
        }
        const std::string path = take_front(words);
        return world.from_root([&] { return read_job_file(path); });
    }
    if (find_command(request.command).takes_method && !words.empty() && !is_option(words.front())) {
        request.method = take_front(words);
    }
    return request;
}

void set_options(const std::vector<OptionGroup>& groups, const Request& request) {
    for (const Setting& setting : request.settings) {
        try {
            const Option& option = find_option(groups, setting.key);
            if (setting.from_list && option.arity() != Option::Arity::many) {
                throw input_error(fmt::format("'{}' takes one value, not a list", setting.key));
            }
            option.set(setting.value);
        } catch (const Error& error) {
            if (setting.place.empty()) throw;
            throw input_error(fmt::format("{}: {}", setting.place, error.what()));
        }
    }
}

}  // namespace

void run_program(const Communicator& world, const Words& all_words, Clock::time_point start) {
    const auto print = [&](const std::string& text) {
        if (world.is_root()) fmt::print("{}", text);
    };
    Words words = all_words;
    if (words.empty()) {
        print(help_text({}));
        throw input_error("name a command");
    }
    if (words.front() == "--version")
        return print(fmt::format("shoal {}\noptional formats: {}\n", version(),
                                 reads_parquet() ? "parquet" : "none"));
    if (words.front() == "help") return print(help_text({words.begin() + 1, words.end()}));
    if (std::ranges::any_of(words, asks_for_help)) {
        return print(help_text({words.begin(), std::ranges::find_if(words, is_option)}));
    }

    Request request = start_request(world, words);
    const CommandInfo& info = find_command(request.command);
    if (info.takes_method && request.method.empty()) {
        throw input_error(fmt::format("name a method first: shoal {} {}. The methods are {}",
                                      info.name, info.operands, listed(method_names(), 100)));
    }
    const std::unique_ptr<Command> command = info.make(request.method);
    CommonOptions common;
    OptionList common_list;
    common.describe(common_list);
    std::vector<OptionGroup> groups = command->option_groups();
    groups.push_back({"", &common_list});

    add_arguments(words, groups, request);
    set_options(groups, request);
    request.operands.insert(request.operands.begin(), request.leading_operands.begin(),
                            request.leading_operands.end());
    if (std::ssize(request.operands) < info.least_operands ||
        std::ssize(request.operands) > info.most_operands) {
        throw input_error(
            fmt::format("{}. Usage: shoal {} {}",
                        std::ssize(request.operands) < info.least_operands
                            ? "an argument is missing"
                            : fmt::format("'{}' is one argument too many", request.operands.back()),
                        info.name, info.operands));
    }
    Job job(world, common,
            {std::string(info.name), quoted_command(all_words), request.job_file, start});
    command->run(job, request.operands);
}

}  // namespace shoal::cli
