#include "workflow/commands/data_command.hpp"

#include <fmt/format.h>

#include "io/input/selection.hpp"
#include "methods/row_outputs.hpp"
#include "shoal/core/text.hpp"
#include "shoal/table/resident_table.hpp"
#include "table/rows/synthetic.hpp"
#include "workflow/dry_run.hpp"
#include "workflow/label_counter.hpp"

namespace shoal::workflow {
namespace {

/// A carried column usually yields its name to an output. But k-means of the first release had no
/// `distance`, and its jobs expect their own column of that common name at /rows/distance.
void yield_to_carried_distance(const Input& input, RowMap& map) {
    const auto output = std::ranges::find(map.outputs, "distance", &RowOutput::name);
    const auto is_namesake = [&](Index field) {
        const std::string& path = input.source->layout().fields[field].name;
        return path.substr(path.rfind('/') + 1) == output->name;
    };
    if (output != map.outputs.end() && std::ranges::any_of(input.carried, is_namesake))
        output->name = "center_distance";
}

}  // namespace

DataCommand::DataCommand() {
    data_.describe(data_list_);
    data_.format.describe(format_list_);
}

std::vector<OptionGroup> DataCommand::option_groups() const {
    std::vector<OptionGroup> groups{{data_options, &data_list_}, {format_options, &format_list_}};
    if (!own_list_.all().empty()) groups.insert(groups.begin(), {OptionGroup::own, &own_list_});
    return groups;
}

Input DataCommand::open_quietly(Job& job, const TableOperand& table, DataOptions options,
                                const DataUse& use) {
    const PassProgress progress(job.log(), job.team(), "scanning");
    options.format.only_sample = job.options().dry_run;
    options.format.memory = job.memory();
    const auto open_table = [&](const FormatOptions& format, ColumnRequests columns) {
        return table.open(job.team(), format, std::move(columns));
    };
    return open_input_with(job.team(), open_table, std::move(options), use);
}

Input DataCommand::open(Job& job, const TableOperand& table, const DataUse& use) const {
    if (!data_.within.empty()) job.protect(data_.within.substr(0, data_.within.rfind(':')));
    Input input = open_quietly(job, table, data_, use);
    job.files().watch(input.source->layout());
    job.announce(input.table->partition().rows(), input.table->columns(),
                 input.table->schema().precision, input.source->layout().name);
    job.remember("rows_used", input.table->rows());
    job.log_reading(input.notes, input.warnings);
    if (const auto order = input.source->layout().date_order)
        job.remember("date_order",
                     std::array{"dmy", "mdy", "ymd"}.at(static_cast<std::size_t>(*order)));
    if (!data_.target.empty() && data_.task != DataOptions::Task::regression &&
        makes_clusters(use.user))
        job.set_label_counter(std::make_shared<LabelCounter>(input, data_, job.memory()));
    return input;
}

std::optional<MemoryPlan> DataCommand::load(Job& job, Input& input,
                                            std::function<Footprint(const Table&)> footprint,
                                            bool writes_rows) {
    const MemoryDemand demand{std::move(footprint), input.cache_bytes() + job.result_bytes(),
                              writes_rows};
    if (job.options().dry_run) {
        report_plan(job, *input.table, demand);
        return std::nullopt;
    }
    const MemoryPlan plan = demand.plan(*input.table, job.memory());
    if (plan.resident) {
        const PassProgress progress(job.log(), job.team(), "reading");
        input.table =
            std::make_unique<ResidentTable>(*input.table, ResidentTable::Features::borrowed);
    } else if (plan.streams_again) {
        job.log().note(fmt::format("a rank's {} of rows do not fit in memory, and are streamed",
                                   format_size(plan.table)));
    }
    return plan;
}

void DataCommand::naming_places(const Input& input, const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::row) throw;
        throw input_error(
            fmt::format("{}: {}", input.source->place(error.row()), fault_of_row(error)),
            error.row());
    }
}

std::vector<RowMap> DataCommand::with_carried(const Job& job, const Input& input, RowMap map) {
    if (job.options().outputs.empty()) yield_to_carried_distance(input, map);
    RowMap carried = carried_columns(input, map.outputs, /*may_vary=*/true);
    return {std::move(map), std::move(carried)};
}

FormatOptions CopyCommand::format(const Job& job) const {
    FormatOptions options = format_;
    options.only_sample = job.options().dry_run;
    options.memory = job.memory();
    return options;
}

void CopyCommand::copy(Job& job, const Source& source,
                       const std::function<Words(const Table&)>& write) {
    const SourceLayout& layout = source.layout();
    const Index columns = std::ssize(layout.fields);
    job.files().watch(layout);
    job.announce(layout.rows, columns, std::nullopt, layout.name);
    job.log_reading(layout.notes, layout.warnings);
    const RowNumbers rows(job.team(), layout.rows, columns);
    // Each column of a block is an array of its own, and each has an output.
    const Index column_bytes = 448 * (1 + job.team().threads());
    if (!plan_one_pass(job, rows,
                       source.cache_bytes_for(all_fields(layout)) + column_bytes * columns))
        return;

    job.begin_phase("write");
    source.fetch(job.world(), rows.partition().my_rows());
    const Words names = [&] {
        const PassProgress progress(job.log(), job.team(), "writing");
        return write(rows);
    }();
    Summary summary;
    summary.line(fmt::format("Copied {} of {}: {}", counted(layout.rows, "row"),
                             counted(columns, "column"), listed(names)));
    Record metrics;
    metrics.set("rows", layout.rows);
    metrics.set("columns", columns);
    job.finish(summary, metrics);
}

}  // namespace shoal::workflow
