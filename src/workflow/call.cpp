#include "shoal/workflow/call.hpp"

#include <fmt/format.h>

#include "core/scikit_names.hpp"
#include "io/memory/memory_source.hpp"
#include "shoal/core/text.hpp"
#include "workflow/command.hpp"

namespace shoal {
namespace {

/// One path in each operand, as the command line has them.
std::vector<Data> one_by_one(const std::vector<Data>& operands) {
    std::vector<Data> all;
    for (const Data& operand : operands) {
        if (operand.paths() == nullptr) {
            all.push_back(operand);
        } else {
            all.insert(all.end(), operand.paths()->begin(), operand.paths()->end());
        }
    }
    return all;
}

/// Collective. Which rows each rank has given, if the last operand is rows in memory, or a result
/// that these ranks have made of such rows.
RowShares shares_of(const Communicator& ranks, const std::vector<Data>& operands) {
    if (const Result* result = operands.back().result())
        return result->state().ranks.size() == ranks.size() ? result->state().shares : RowShares();
    if (operands.back().table() == nullptr) return {};
    const Index rows = check_local_table(ranks, *operands.back().table());
    const Index first = ranks.sum_before(rows);
    return {ranks.combined(rows, Communicator::Operation::sum), {first, first + rows}};
}

}  // namespace

struct Call::Parts {
    CommandInfo info;
    std::string method;
    std::unique_ptr<workflow::Command> command;
    CommonOptions common;
    OptionList common_list;
    std::vector<OptionGroup> groups;
    std::vector<std::string> defaults;

    /// Each option as "key = value", but for the one in which ranks may differ.
    std::vector<std::string> entries() const {
        std::vector<std::string> all;
        for (const OptionGroup& group : groups)
            std::ranges::move(group.options->entries(), std::back_inserter(all));
        std::erase_if(all,
                      [](const std::string& entry) { return entry.starts_with("threads = "); });
        return all;
    }

    /// For a call that has no command line.
    std::string in_words(workflow::Operands operands) const {
        std::vector<std::string> words{method};
        for (const Data& operand : operands) words.push_back(workflow::name_of(operand));
        const std::vector<std::string> now = entries();
        for (std::size_t i = 0; i < now.size(); ++i) {
            if (now[i] != defaults[i]) words.push_back(now[i]);
        }
        std::erase(words, "");
        return fmt::format("{}({})", info.name, join(words, ", "));
    }
};

Call::Call(const std::string& command, const std::string& method)
    : parts_(std::make_unique<Parts>()) {
    const workflow::CommandEntry& entry = workflow::command_named(command);
    if (!entry.info.takes_method && !method.empty())
        throw input_error(fmt::format("{} takes no method, and was given '{}'", command, method));
    parts_->info = entry.info;
    parts_->method = method;
    parts_->command = entry.make(method);
    parts_->common.describe(parts_->common_list);
    parts_->groups = parts_->command->option_groups();
    parts_->groups.push_back({"Options of every command", &parts_->common_list});
    parts_->defaults = parts_->entries();
}

Call::~Call() = default;

const CommandInfo& Call::info() const {
    return parts_->info;
}

const CommonOptions& Call::common() const {
    return parts_->common;
}

const std::vector<OptionGroup>& Call::option_groups() const {
    return parts_->groups;
}

void Call::require_method() const {
    if (!info().takes_method || !parts_->method.empty()) return;
    throw input_error(fmt::format("name a method first: shoal {} {}. The methods are {}",
                                  info().name, info().operands, listed(method_names(), 100)));
}

const Option& Call::option(const std::string& key) const {
    std::vector<std::string> keys;
    for (const OptionGroup& group : parts_->groups) {
        if (const Option* found = group.options->find(key)) return *found;
        for (const Option& other : group.options->all()) keys.push_back(other.key());
    }
    if (info().name == "fit") {
        const Call cv("cv", parts_->method);
        for (const OptionGroup& group : cv.option_groups()) {
            if (group.options->find(key) != nullptr)
                throw input_error(
                    fmt::format("--{} is an option of 'shoal cv', and not of fit", key));
        }
    }
    throw input_error(fmt::format("there is no option '--{}' here.{} --help lists the options", key,
                                  suggested_option(key, keys, "--")));
}

Result Call::run(const Session& session, const std::vector<Data>& operands, Invocation invocation) {
    const std::vector<Data> singles = one_by_one(operands);
    std::vector<std::string> entries = parts_->entries();
    entries.insert(entries.begin(), fmt::format("the command {} {}", info().name, parts_->method));
    for (const Data& operand : singles) {
        entries.push_back(workflow::name_of(operand));
        // Two results in memory differ in their times, if in nothing else.
        if (operand.result() != nullptr)
            entries.push_back(workflow::identity_of(*operand.result()));
    }
    session.ranks.require_same(entries);

    require_method();
    const bool is_short = std::ssize(singles) < info().least_operands;
    if (is_short || std::ssize(singles) > info().most_operands) {
        throw input_error(fmt::format("{}. Usage: shoal {} {}",
                                      is_short ? "an argument is missing"
                                               : fmt::format("'{}' is one argument too many",
                                                             workflow::name_of(singles.back())),
                                      info().name, info().operands));
    }
    if (invocation.command_line.empty()) invocation.command_line = parts_->in_words(singles);
    workflow::Job job(session, std::string(info().name), parts_->common, std::move(invocation),
                      shares_of(session.ranks, singles));
    parts_->command->run(job, singles);
    return job.result();
}

}  // namespace shoal
