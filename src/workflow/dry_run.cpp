#include "workflow/dry_run.hpp"

#include <fmt/format.h>

#include <set>

#include "run/resources.hpp"
#include "shoal/core/text.hpp"

namespace shoal::workflow {
namespace {

/// What the libraries and the program's own code add, once a job uses them.
constexpr Index warm_up_bytes = Index{12} << 20;

std::string fate_of_table(const MemoryPlan& plan) {
    if (plan.spare < 0) return "does not fit";
    return plan.streams_again ? "is read again at each pass"
                              : (plan.resident ? "stays in memory" : "is read once or twice");
}

}  // namespace

void report_plan(Job& job, const Table& table, const MemoryDemand& demand) {
    const int ranks = job.world().size();
    const Index start_up = job.start_up_bytes() + warm_up_bytes;
    const auto plan_on = [&](int count) { return demand.on_ranks(table, count, job.memory()); };

    // Enough ranks to hold the table, and no more than leave each a few million values to work on.
    const Schema& schema = table.schema();
    const Index values = table.partition().rows() * schema.stored_width();
    const Index whole = values * (bytes_of(schema.precision) + (schema.sparse_entries ? 4 : 0));
    const std::optional<int> to_fit = demand.fewest_ranks(
        table, job.memory(), [](const MemoryPlan& plan) { return plan.spare >= 0; });
    const std::optional<int> to_hold = demand.fewest_ranks(
        table, job.memory(),
        [](const MemoryPlan& plan) { return plan.spare >= 0 && !plan.streams_again; });
    const auto most = static_cast<int>(std::clamp<Index>(table.partition().leaves(), 1, 1 << 20));
    const auto sensible = static_cast<int>(std::clamp<Index>(
        std::max<Index>(to_hold.value_or(to_fit.value_or(1)), values >> 22), 1, most));

    const MemoryPlan own = plan_on(ranks);
    Summary summary;
    summary.line(fmt::format(
        "On {}, a rank needs {} of the {} that it may use, and {} with the program itself.",
        counted(ranks, "rank"), format_size(own.total()), format_size(job.memory()),
        format_size(start_up + own.total())));
    summary.line(fmt::format("The table is {}. A sensible rank count is {}.", format_size(whole),
                             format_count(sensible)));
    if (!to_fit)
        summary.line(fmt::format("No number of ranks makes it fit. Raise --memory{}{}",
                                 own.advice.empty() ? "" : ". ", own.advice));

    std::vector<Summary::Cells> lines{{"ranks", "least memory", "peak memory", "table"}};
    for (const int count : std::set{ranks, to_fit.value_or(ranks), std::max(1, sensible / 4),
                                    sensible, std::min(most, 4 * sensible)}) {
        const MemoryPlan plan = plan_on(count);
        lines.push_back({format_count(count), format_size(start_up + plan.working),
                         format_size(start_up + plan.total()), fate_of_table(plan)});
    }
    summary.line();
    summary.table(lines, ">>><");

    Record metrics;
    metrics.set("fits", own.spare >= 0);
    metrics.set("bytes_per_rank", start_up + own.total());
    metrics.set("least_bytes_per_rank", start_up + own.working);
    metrics.set("table_bytes", whole);
    metrics.set("sensible_ranks", Index{sensible});
    job.set_kind(ResultKind::plan);
    job.finish(summary, metrics);
}

void report_need(Job& job, Index bytes) {
    const Index total = job.start_up_bytes() + warm_up_bytes + bytes;
    Summary summary;
    summary.line(
        fmt::format("A rank needs {} of the {} that it may use, and {} with the program itself.",
                    format_size(bytes), format_size(job.memory()), format_size(total)));
    Record metrics;
    metrics.set("fits", bytes <= job.memory());
    metrics.set("bytes_per_rank", total);
    metrics.set("least_bytes_per_rank", total);
    job.set_kind(ResultKind::plan);
    job.finish(summary, metrics);
}

bool plan_one_pass(Job& job, const Table& table, Index reader_bytes) {
    const MemoryDemand demand{[](const Table&) { return Footprint{.passes = 0}; },
                              reader_bytes + job.result_bytes(), true};
    if (job.options().dry_run) {
        report_plan(job, table, demand);
        return false;
    }
    demand.plan(table, job.memory());
    return true;
}

}  // namespace shoal::workflow
