// The one file that compiles CLI11.

#include "cli/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace shoal::cli {

void add_arguments(const Words& words, const Call& call, Request& request) {
    CLI::App parser;
    parser.set_help_flag();
    parser.allow_extras();
    std::vector<std::pair<const Option*, const CLI::Option*>> parsed;
    for (const OptionGroup& group : call.option_groups()) {
        for (const Option& option : group.options->all()) {
            if (&call.option(option.key()) != &option) continue;  // as a forest's --layout in cv
            const std::string names = (option.key() == "output" ? "-o,--" : "--") + option.key();
            CLI::Option* entry = option.arity() == Option::Arity::flag ? parser.add_flag(names)
                                                                       : parser.add_option(names);
            parsed.emplace_back(&option,
                                entry->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
        }
    }
    try {
        parser.parse(Words(words.rbegin(), words.rend()));
    } catch (const CLI::ArgumentMismatch& error) {
        const std::string text = error.what();
        throw input_error(text.substr(0, text.find(':')) + " needs a value");
    } catch (const CLI::Error& error) {
        throw input_error(error.what());
    }

    for (const auto& [option, entry] : parsed) {
        if (entry->results().empty()) continue;
        const std::string& key = option->key();
        std::erase_if(request.settings, [&](const Setting& setting) { return setting.key == key; });
        for (const std::string& value : entry->results())
            request.settings.push_back({key, value, ""});
    }

    Words operands;
    bool options_ended = false;
    for (const std::string& word : parser.remaining()) {
        if (options_ended || !word.starts_with('-')) {
            operands.push_back(word);
        } else if (word == "-") {
            throw input_error(
                "ranks read a table in parts, which standard input does not allow. Name a file");
        } else if (word == "--") {
            options_ended = true;
        } else {
            const std::string name = word.substr(0, word.find('='));
            call.option(name.substr(std::min(name.find_first_not_of('-'), name.size())));
            throw input_error("an option starts with two dashes: -" + word);
        }
    }
    if (!operands.empty()) request.operands = operands;
}

}  // namespace shoal::cli
