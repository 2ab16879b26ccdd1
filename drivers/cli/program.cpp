#include "cli/program.hpp"

#include <fmt/format.h>

#include "cli/arguments.hpp"
#include "cli/help.hpp"
#include "cli/job_file.hpp"
#include "cli/json.hpp"
#include "cli/stray_words.hpp"
#include "shoal/core/text.hpp"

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
    // A path in the method's place means that the method was forgotten.
    if (find_command(request.command).takes_method && !words.empty() && !is_option(words.front()) &&
        words.front().find_first_of("./") == std::string::npos) {
        request.method = take_front(words);
    }
    return request;
}

void set_options(const Call& call, const Request& request) {
    for (const Setting& setting : request.settings) {
        try {
            const Option& option = call.option(setting.key);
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

void print_costs(const Costs& costs, const std::string& output) {
    double total = 0;
    for (const auto& [phase, seconds] : costs.seconds) total += seconds;
    std::vector<Summary::Cells> rows{{"phase", "time", "share"}};
    for (const auto& [phase, seconds] : costs.seconds)
        rows.push_back(
            {phase, format_duration(seconds), fmt::format("{:.0f}%", 100 * seconds / total)});
    rows.push_back({"total", format_duration(total)});
    Summary times;
    times.table(rows);
    print_to(stderr, fmt::format("\n{}{}with at most {} on a rank\n", times.text(),
                                 output.empty() ? "" : "wrote " + printable(output) + ", ",
                                 format_size(costs.peak_bytes)));
}

void print_result(const Call& call, const Result& result) {
    const CommonOptions& options = call.common();
    if (!print_to(stdout, options.json ? json_report(call, result) + '\n' : result.summary())) {
        const bool has_written = !options.output.empty() && !options.dry_run;
        throw system_error((has_written ? options.output + " is written, but " : "") +
                           "the summary cannot be printed");
    }
    if (!options.quiet && !options.dry_run && !result.costs().seconds.empty())
        print_costs(result.costs(), options.output);
}

}  // namespace

void run_program(const Session& session, const Words& all_words, Clock::time_point start,
                 bool may_exit) {
    const Communicator& world = session.ranks;
    const auto print = [&](const std::string& text) {
        world.on_root([&] {
            if (!print_to(stdout, text)) throw system_error("cannot print to standard output");
        });
    };
    Words words = all_words;
    if (words.empty()) {
        print(help_text({}));
        throw input_error("name a command");
    }
    if (words.front() == "--version")
        return print(fmt::format("shoal {}\noptional formats: {}\n", version(),
                                 optional_formats().empty() ? "none" : listed(optional_formats())));
    if (words.front() == "help") return print(help_text({words.begin() + 1, words.end()}));
    if (std::ranges::any_of(words, asks_for_help)) {
        return print(help_text({words.begin(), std::ranges::find_if(words, is_option)}));
    }

    Request request = start_request(world, words);
    Call call(request.command, find_command(request.command).takes_method ? request.method : "");
    call.require_method();
    add_arguments(words, call, request);
    set_options(call, request);
    world.on_root([&] { refuse_stray_words(words, call, request); });
    const Result result =
        call.run(session, {Data(request.leading_operands), Data(request.operands)},
                 {.command_line = quoted_command(all_words),
                  .job_file = request.job_file,
                  .start = start,
                  .needs_file = true,
                  .may_exit = may_exit});
    world.on_root([&] { print_result(call, result); });
}

}  // namespace shoal::cli
