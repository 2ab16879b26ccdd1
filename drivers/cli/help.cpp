#include "cli/help.hpp"

#include <fmt/format.h>

#include <utility>

#include "shoal/core/text.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::cli {
namespace {

constexpr std::string_view run_purpose = "Runs any command from a file. Options after it win";

std::string flag_of(const Option& option) {
    return fmt::format("{}--{}{}{}", option.key() == "output" ? "-o, " : "", option.key(),
                       option.placeholder().empty() ? "" : " ", option.placeholder());
}

std::string meaning_of(const Option& option) {
    const std::string value = option.value();
    return value.empty() ? option.help() : fmt::format("{}. Default: {}", option.help(), value);
}

/// A term, and its meaning in a column beside it.
std::string entry(std::string_view term, std::string_view meaning) {
    constexpr std::size_t indent = 28;
    constexpr std::size_t width = 96;
    std::string text;
    std::string line = fmt::format("  {}", term);
    for (const std::string& word : split(meaning, ' ')) {
        const bool first = text.empty() && line.size() == term.size() + 2;
        if (first ? line.size() >= indent - 1 : line.size() + word.size() >= width) {
            text += std::exchange(line, "") + '\n';
        }
        line.resize(std::max(line.size() + 1, indent), ' ');
        line += word;
    }
    return text + line + '\n';
}

std::string option_entries(std::string_view title, const OptionList& options) {
    std::string text = fmt::format("\n{}:\n", title);
    for (const Option& option : options.all()) text += entry(flag_of(option), meaning_of(option));
    return text;
}

std::string option_table(const OptionList& options) {
    std::string text = "\n| option | meaning |\n|---|---|\n";
    const auto escaped = [](const std::string& cell) { return join(split(cell, '|'), "\\|"); };
    for (const Option& option : options.all()) {
        text +=
            fmt::format("| `{}` | {} |\n", escaped(flag_of(option)), escaped(meaning_of(option)));
    }
    return text;
}

std::string method_entries() {
    std::string text = "\nMethods:\n";
    for (const Traits& traits : all_methods()) text += entry(traits.name, traits.purpose);
    return text;
}

std::string example_lines(std::string_view examples) {
    return "\nExamples:\n  " + join(split(examples, '\n'), "\n  ") + '\n';
}

std::string program_help() {
    std::string text = fmt::format(
        "shoal {}: statistical learning under MPI, with one answer at any rank count\n\n"
        "Usage: [mpirun -n N] shoal COMMAND ...\n\nCommands:\n",
        version());
    for (const CommandInfo& info : all_commands()) {
        text += entry(info.alias.empty() ? std::string(info.name)
                                         : fmt::format("{}, {}", info.name, info.alias),
                      info.purpose);
    }
    return text + entry("run", run_purpose) + method_entries() +
           example_lines(
               "shoal generate blobs --rows 1000000 --features 16 -o data.h5\n"
               "mpirun -n 8 shoal fit kmeans data.h5 --k 8 -o clusters.h5\n"
               "shoal help fit kmeans");
}

std::string run_help() {
    return fmt::format(
        "Usage: shoal run JOB.toml [options]\n{}.\n\n"
        "A job file has the keys command, method, model, data and output, and any long\n"
        "option under its own name:\n\n"
        "  command = \"fit\"\n  method = \"kmeans\"\n  data = \"data.h5\"\n"
        "  output = \"clusters.h5\"\n  k = 10\n{}",
        run_purpose, example_lines("mpirun -n 8 shoal run job.toml --k 20 --force"));
}

std::string command_help(const CommandInfo& info, const std::string& method) {
    std::string purpose(info.purpose);
    std::string examples(info.examples);
    if (!method.empty()) {
        const Traits traits = make_learner(method)->traits();
        purpose = fmt::format("{}: {}", method, traits.purpose);
        examples = fmt::format("mpirun -n 8 shoal {} {} data.h5 {} -o result.h5", info.name, method,
                               traits.example);
    }
    std::string text = fmt::format("Usage: shoal {} {} [options]\n{}.\n{}", info.name,
                                   info.operands, purpose, example_lines(examples));
    if (info.takes_method && method.empty()) text += method_entries();
    const Call call(std::string(info.name), info.takes_method ? method : "");
    for (const OptionGroup& group : call.option_groups())
        text += option_entries(group.title, *group.options);
    return text;
}

std::string reference_page() {
    std::string text =
        "# Reference\n\nThis page is the output of `shoal help --markdown`.\n\n## Commands\n";
    std::string shared;
    Words shown;
    const auto show_once = [&](const OptionGroup& group) {
        if (std::ranges::count(shown, group.title) > 0) return;
        shown.push_back(group.title);
        shared += fmt::format("\n## {}\n{}", group.title, option_table(*group.options));
    };
    show_once(Call("show").option_groups().back());
    for (const CommandInfo& info : all_commands()) {
        text += fmt::format("\n### `{} {}`\n\n{}.\n\n```sh\n{}\n```\n", info.name, info.operands,
                            info.purpose, info.examples);
        const Call call{std::string(info.name)};
        for (const OptionGroup& group : call.option_groups()) {
            if (group.title == OptionGroup::own) {
                text += option_table(*group.options);
            } else {
                show_once(group);
            }
        }
    }
    text += fmt::format("\n### `run JOB.toml`\n\n{}.\n{}\n## Methods\n", run_purpose, shared);
    for (const Traits& traits : all_methods()) {
        text += fmt::format("\n### `{}`\n\n{}.\n{}", traits.name, traits.purpose,
                            option_table(make_learner(traits.name)->options()));
    }
    return text;
}

}  // namespace

std::string help_text(const Words& topic) {
    if (topic.empty() || topic[0] == "help" || topic[0] == "--help") return program_help();
    if (topic[0] == "--markdown") return reference_page();
    if (topic[0] == "run") return run_help();
    if (std::ranges::count(method_names(), topic[0]) > 0)
        return command_help(find_command("fit"), topic[0]);
    const CommandInfo& info = find_command(topic[0]);
    return command_help(info, info.takes_method && topic.size() > 1 ? topic[1] : "");
}

}  // namespace shoal::cli
