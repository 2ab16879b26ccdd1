#pragma once

#include "learn/memory_plan.hpp"
#include "shoal/io/input.hpp"
#include "workflow/command.hpp"

namespace shoal::workflow {

/// A command that reads a table, with the options for that.
class DataCommand : public Command {
public:
    DataCommand();

    std::vector<OptionGroup> option_groups() const override;

protected:
    /// Opens the table, and logs the header line and what the reader has to say.
    Input open(Job& job, const TableOperand& table, const DataUse& use) const;

    static Input open_quietly(Job& job, const TableOperand& table, DataOptions options,
                              const DataUse& use);

    /// Plans the memory and, where that pays, replaces the table by one in memory. For a dry run it
    /// reports the plan, and returns nothing.
    static std::optional<MemoryPlan> load(Job& job, Input& input,
                                          std::function<Footprint(const Table&)> footprint,
                                          bool writes_rows);

    /// Runs `work`, and says in any `row_error` where in the files that row is.
    static void naming_places(const Input& input, const std::function<void()>& work);

    /// The map, and the columns that go beside its outputs.
    static std::vector<RowMap> with_carried(const Job& job, const Input& input, RowMap map);

    const DataOptions& data() const { return data_; }
    DataOptions& data() { return data_; }
    const OptionList& format_list() const { return format_list_; }
    OptionList& own_list() { return own_list_; }

private:
    DataOptions data_;
    OptionList own_list_;
    OptionList data_list_;
    OptionList format_list_;
};

/// A command that copies a table whole, and so has only the options that find it.
class CopyCommand : public Command {
public:
    CopyCommand() { format_.describe(list_); }

    std::vector<OptionGroup> option_groups() const override { return {{format_options, &list_}}; }

protected:
    FormatOptions format(const Job& job) const;

    /// Logs the header line and the reader's notes, calls `write` with a table of the source's row
    /// numbers, and reports the columns that it returns.
    static void copy(Job& job, const Source& source,
                     const std::function<Words(const Table&)>& write);

private:
    FormatOptions format_;
    OptionList list_;
};

}  // namespace shoal::workflow
