#pragma once

#include <memory>
#include <span>

#include "cli/job.hpp"

namespace shoal::cli {

constexpr const char* own_options = "Options";
constexpr const char* data_options = "Options that choose columns and rows";
constexpr const char* format_options = "Options that find the table in its files";

struct OptionGroup {
    std::string title;
    const OptionList* options;
};

/// The first group that has the key wins. Throws an `Error` with the likely correction if none has.
const Option& find_option(const std::vector<OptionGroup>& groups, const std::string& key);

/// One run of a command. Its options are bound to it, and set before `run`.
class Command {
public:
    Command() = default;
    Command(const Command&) = delete;
    Command& operator=(const Command&) = delete;
    virtual ~Command() = default;

    virtual std::vector<OptionGroup> option_groups() const { return {}; }

    /// Collective.
    virtual void run(Job& job, const Words& operands) = 0;
};

struct CommandInfo {
    static constexpr Index any_number = Index{1} << 40;

    std::string_view name;
    std::string_view alias;
    std::string_view operands;  ///< As the help shows them
    std::string_view purpose;
    std::string_view examples;  ///< One a line
    bool takes_method = false;
    Index least_operands = 1;  ///< Besides the method
    Index most_operands = any_number;

    /// `method` is empty for a command that takes none, and for its general help.
    std::unique_ptr<Command> (*make)(const std::string& method) = nullptr;
};

template <class C>
std::unique_ptr<Command> make_plain(const std::string& /*method*/) {
    return std::make_unique<C>();
}

template <class C>
std::unique_ptr<Command> make_with_method(const std::string& method) {
    return std::make_unique<C>(method);
}

std::span<const CommandInfo> all_commands();
const CommandInfo& find_command(const std::string& name);
Words method_names();

// One file each, in commands/.
CommandInfo fit_command();
CommandInfo predict_command();
CommandInfo cv_command();
CommandInfo compare_command();
CommandInfo describe_command();
CommandInfo import_command();
CommandInfo export_command();
CommandInfo generate_command();
CommandInfo sample_command();
CommandInfo subset_command();
CommandInfo show_command();
CommandInfo report_command();
CommandInfo index_command();
CommandInfo search_command();
CommandInfo query_command();

}  // namespace shoal::cli
