#include "workflow/command.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::workflow {

namespace {

std::span<const CommandEntry> command_table() {
    static const std::vector commands{
        fit_command(),      predict_command(),  cv_command(),     compare_command(),
        explain_command(),  describe_command(), import_command(), export_command(),
        generate_command(), sample_command(),   subset_command(), show_command(),
        report_command(),   index_command(),    search_command(), query_command()};
    return commands;
}

}  // namespace

const CommandEntry& command_named(const std::string& name) {
    Words names;
    for (const CommandEntry& entry : command_table()) {
        const CommandInfo& info = entry.info;
        if (name == info.name || (name == info.alias && !name.empty())) return entry;
        names.emplace_back(info.name);
        if (!info.alias.empty()) names.emplace_back(info.alias);
    }
    names.insert(names.end(), {"run", "help"});
    const std::string advice = std::ranges::count(method_names(), name) > 0
                                   ? fmt::format(" Did you mean 'fit {}'?", name)
                                   : suggestion(name, names);
    throw input_error(fmt::format("there is no command '{}'.{} The commands are {}", name, advice,
                                  listed(names)));
}

}  // namespace shoal::workflow

namespace shoal {

std::vector<CommandInfo> all_commands() {
    std::vector<CommandInfo> all;
    for (const workflow::CommandEntry& entry : workflow::command_table()) all.push_back(entry.info);
    return all;
}

CommandInfo find_command(const std::string& name) {
    return workflow::command_named(name).info;
}

std::vector<std::string> method_names() {
    std::vector<std::string> names;
    for (const Traits& traits : all_methods()) names.emplace_back(traits.name);
    return names;
}

}  // namespace shoal
