#include "cli/command.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::cli {

std::span<const CommandInfo> all_commands() {
    static const std::vector commands{fit_command(),     predict_command(),  cv_command(),
                                      compare_command(), describe_command(), import_command(),
                                      export_command(),  generate_command(), sample_command(),
                                      subset_command(),  show_command(),     report_command(),
                                      index_command(),   search_command(),   query_command()};
    return commands;
}

const CommandInfo& find_command(const std::string& name) {
    Words names;
    for (const CommandInfo& info : all_commands()) {
        if (name == info.name || (name == info.alias && !name.empty())) return info;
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

Words method_names() {
    Words names;
    for (const Traits& traits : all_methods()) names.emplace_back(traits.name);
    return names;
}

const Option& find_option(const std::vector<OptionGroup>& groups, const std::string& key) {
    Words keys;
    for (const OptionGroup& group : groups) {
        if (const Option* option = group.options->find(key)) return *option;
        for (const Option& option : group.options->all()) keys.push_back(option.key());
    }
    throw input_error(fmt::format("there is no option '--{}' here.{} --help lists the options", key,
                                  suggestion(key, keys, "--")));
}

}  // namespace shoal::cli
