#pragma once

#include "shoal/run/log.hpp"
#include "shoal/workflow/data.hpp"
#include "shoal/workflow/session.hpp"

// Commands by name, with their options, for a program or a language that builds its own interface
// from them. `shoal/workflow.hpp` has a plain call for each.

namespace shoal {

/// An option's key, without dashes, and its value as the command line would have it.
struct OptionValue {
    OptionValue(std::string name, std::string text)
        : key(std::move(name)), value(std::move(text)) {}
    OptionValue(std::string name, const char* text) : key(std::move(name)), value(text) {}
    OptionValue(std::string name, bool truth)
        : key(std::move(name)), value(truth ? "true" : "false") {}
    template <Number T>
    OptionValue(std::string name, T number)
        : key(std::move(name)), value(Array(std::span<const T>(&number, 1), {}).text_at(0)) {}

    std::string key;
    std::string value;
};

/// A repeatable option may come several times.
using OptionValues = std::vector<OptionValue>;

/// The options of every command.
struct CommonOptions {
    std::string output;
    std::string report;
    bool force = false;
    Index seed = 0;
    std::optional<Index> threads;
    bool json = false;
    bool quiet = false;
    bool no_rows = false;
    std::optional<Index> memory;
    std::optional<double> time_limit;
    std::string checkpoint;
    std::optional<double> checkpoint_every = 600;
    bool dry_run = false;
    std::vector<std::string> outputs;  ///< An entry may be "a,b"

    void describe(OptionList& options);
};

struct OptionGroup {
    /// The title of the options that only one command has.
    static constexpr const char* own = "Options";

    std::string title;
    const OptionList* options;
};

/// What the help says of a command.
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
};

std::vector<CommandInfo> all_commands();

/// Throws an `Error` with the likely correction, if there is no such command.
CommandInfo find_command(const std::string& name);

std::vector<std::string> method_names();

/// What the program knows of a call, beyond its options.
struct Invocation {
    std::string command_line;  ///< For `/run/command`. With none, one is made up from the options
    std::string job_file;      ///< It must not be overwritten
    Clock::time_point start = Clock::now();  ///< The time limit counts from here
    bool needs_file = false;  ///< Whether a result in memory would be lost, as in the program
    bool may_exit =
        false;  ///< Whether to end the process if work that cannot stop overruns the time limit
};

/// One run of a command. Its options are set, and then it runs once.
class Call {
public:
    /// With no method, fit and cv serve only to list their other options.
    explicit Call(const std::string& command, const std::string& method = "");
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    const CommandInfo& info() const;
    const CommonOptions& common() const;

    /// Throws an `Error` if the command needs a method and has none.
    void require_method() const;

    /// The options of every command come last. Where two groups have a key, the first counts.
    const std::vector<OptionGroup>& option_groups() const;

    /// Throws an `Error` with the likely correction, if there is no such option.
    const Option& option(const std::string& key) const;

    /// Collective. Throws an `Error` if the ranks have not all made the same call. Only `threads`
    /// and the rows in memory may differ.
    Result run(const Session& session, const std::vector<Data>& operands,
               Invocation invocation = {});

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace shoal
