#include "learn/memory_plan.hpp"

#include <fmt/format.h>

#include <bit>

#include "learn/scores.hpp"
#include "shoal/core/text.hpp"
#include "shoal/io/result_file.hpp"
#include "shoal/table/resident_table.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

MemoryPlan plan_with(const Table& table, const Footprint& footprint, Index working,
                     bool writes_rows, Index budget) {
    MemoryPlan plan{.working = working, .table = ResidentTable::bytes_for(table)};
    // The method's advice is no help where the memory goes to buffers.
    if (4 * footprint.bytes >= working) plan.advice = footprint.advice;
    const bool has_room = working + plan.table <= budget;
    plan.resident = has_room && footprint.passes + (writes_rows ? 1 : 0) > 1;
    plan.streams_again = !has_room && (footprint.passes > 1 || footprint.holds_table);
    plan.spare = budget - plan.total();
    plan.caches = std::clamp<Index>(
        footprint.cache_bytes + (footprint.holds_table && has_room ? plan.table : 0), 0,
        std::max<Index>(plan.spare, 0));
    return plan;
}

/// A thread holds a block as read, and kernels hold a copy or two in their own layout. Of a sparse
/// block they make only a few rows dense at a time.
Index block_bytes(const Table& table) {
    const Index rows = table.partition().block_rows();
    const Index values =
        std::min(rows * table.columns(), 2 * rows * table.schema().stored_width() +
                                             std::max(table.columns(), Index{1} << 19));
    // A buffer of 2 MiB or more is rounded up to whole huge pages.
    const Index bytes = values * Index{sizeof(double)};
    return 3 * table.team().threads() * (bytes + std::min<Index>(bytes, 2 << 20));
}

}  // namespace

MemoryPlan MemoryDemand::on_ranks(const Table& table, int ranks, Index budget) const {
    const TableOutline outline(table.team(), table.schema(), table.partition().dealt_to(ranks, 0),
                               table.rows());
    const Footprint own = footprint(outline);
    const Index output = writes_rows ? output_buffer_bytes(budget) : 0;
    return plan_with(outline, own,
                     own.bytes + reader_bytes + block_bytes(table) + scores_bytes(table) + output,
                     writes_rows, budget);
}

std::optional<int> MemoryDemand::fewest_ranks(
    const Table& table, Index budget, const std::function<bool(const MemoryPlan&)>& test) const {
    const Index most = std::min<Index>(table.partition().leaves(), 1 << 20);
    for (int ranks = 1; ranks <= most; ranks += 1 + ranks / 16) {
        if (test(on_ranks(table, ranks, budget))) return ranks;
    }
    return std::nullopt;
}

MemoryPlan MemoryDemand::plan(const Table& table, Index budget) const {
    // Ranks may differ in their threads, and must not differ in their plan.
    const Communicator& ranks = table.communicator();
    const Index working =
        ranks.combined(on_ranks(table, ranks.size(), budget).working, Communicator::Operation::max);
    const MemoryPlan plan = plan_with(table, footprint(table), working, writes_rows, budget);
    if (plan.spare >= 0) return plan;
    // The output buffer grows with the budget, so allow for that in the budget that is suggested.
    const Index output = writes_rows ? ResultWriter::buffer_bytes : 0;
    const Index rest = working - std::min(output, budget / 4);
    const Index needed = rest + std::min(output, rest / 3);
    const auto enough =
        fewest_ranks(table, budget, [](const MemoryPlan& other) { return other.spare >= 0; });
    throw input_error(
        fmt::format("this job needs {} on a rank even with the table streamed, and has {}. Raise "
                    "--memory, or run fewer ranks or threads on a node{}{}{}",
                    format_size(needed + needed / 100), format_size(budget),
                    enough > ranks.size()
                        ? fmt::format(", or use {} with that much each", counted(*enough, "rank"))
                        : "",
                    plan.advice.empty() ? "" : ". ", plan.advice));
}

Index output_buffer_bytes(Index budget) {
    return std::min(ResultWriter::buffer_bytes, budget / 4);
}

Index reduction_bytes(const Table& table, Index size) {
    const Index leaves = table.partition().most_leaves();
    const Index threads = table.team().threads();
    // One thread that has all leaves holds a partial for each level of the tree, and the next
    // leaf's.
    const Index held =
        table.partition().ranks() == 1 && threads == 1
            ? 1 + static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(leaves)))
            : Team::partials_held(leaves, threads);
    return held * size * Index{sizeof(double)};
}

}  // namespace shoal
