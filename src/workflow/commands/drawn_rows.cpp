#include "workflow/commands/drawn_rows.hpp"

#include <fmt/format.h>

#include "io/output/csv_file.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/synthetic.hpp"
#include "workflow/dry_run.hpp"

namespace shoal::workflow {

void write_drawn_rows(Job& job, Index rows, Index columns, Precision precision, const RowMap& map,
                      const std::string& group) {
    job.announce(rows, columns, precision);
    const RowNumbers numbers(job.team(), rows, columns);
    if (!plan_one_pass(job, numbers)) return;

    job.write_rows(ResultKind::table, group, numbers, {map}, [] { return Record(); });

    Words datasets;
    for (const RowOutput& output : map.outputs) datasets.push_back(group + '/' + output.name);
    Summary summary;
    summary.line(fmt::format("Drew {} of {}{}.", counted(rows, "row"), counted(columns, "column"),
                             is_csv_name(job.options().output) ? "" : ": " + listed(datasets)));
    Record metrics;
    metrics.set("rows", rows);
    job.finish(summary, metrics);
}

}  // namespace shoal::workflow
