#pragma once

#include <memory>
#include <span>

#include "workflow/job.hpp"

namespace shoal::workflow {

constexpr const char* data_options = "Options that choose columns and rows";
constexpr const char* format_options = "Options that find the table in its files";

/// One run of a command. Its options are bound to it, and set before `run`.
class Command {
public:
    Command() = default;
    Command(const Command&) = delete;
    Command& operator=(const Command&) = delete;
    virtual ~Command() = default;

    virtual std::vector<OptionGroup> option_groups() const { return {}; }

    /// Collective.
    virtual void run(Job& job, Operands operands) = 0;
};

struct CommandEntry {
    CommandInfo info;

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

/// Throws an `Error` with the likely correction, if there is no such command.
const CommandEntry& command_named(const std::string& name);

// One file each, in commands/.
CommandEntry fit_command();
CommandEntry predict_command();
CommandEntry cv_command();
CommandEntry compare_command();
CommandEntry explain_command();
CommandEntry describe_command();
CommandEntry import_command();
CommandEntry export_command();
CommandEntry generate_command();
CommandEntry sample_command();
CommandEntry subset_command();
CommandEntry show_command();
CommandEntry report_command();
CommandEntry index_command();
CommandEntry search_command();
CommandEntry query_command();

}  // namespace shoal::workflow
