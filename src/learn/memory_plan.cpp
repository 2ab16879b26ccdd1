#include "learn/memory_plan.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "shoal/io/result_file.hpp"
#include "shoal/table/resident_table.hpp"

namespace shoal {

MemoryPlan plan_memory(const Table& table, const Footprint& footprint, bool writes_rows,
                       Index budget) {
    const Communicator& communicator = table.communicator();
    // A thread holds a block as read, and kernels hold a copy or two in their own layout.
    const Index block = table.partition().block_rows() * table.columns() * Index{sizeof(double)};
    const Index output = writes_rows ? std::min(ResultWriter::buffer_bytes, budget / 4) : 0;
    MemoryPlan plan;
    plan.working =
        communicator.combined(footprint.bytes + 3 * table.team().threads() * block + output,
                              Communicator::Operation::max);
    if (plan.working > budget) {
        throw input_error(
            fmt::format("this job needs {} on a rank even with the table streamed, and has {}. "
                        "Raise --memory, or "
                        "run fewer ranks or threads on a node{}{}",
                        format_size(plan.working), format_size(budget),
                        footprint.advice.empty() ? "" : ". ", footprint.advice));
    }
    plan.table = ResidentTable::bytes_for(table);
    plan.resident =
        footprint.passes + (writes_rows ? 1 : 0) > 1 && plan.working + plan.table <= budget;
    plan.spare = budget - plan.total();
    return plan;
}

Index reduction_bytes(const Table& table, Index size) {
    return Team::partials_held(table.partition().most_leaves(), table.team().threads()) * size *
           Index{sizeof(double)};
}

}  // namespace shoal
