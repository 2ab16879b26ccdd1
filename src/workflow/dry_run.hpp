#pragma once

#include "learn/memory_plan.hpp"
#include "workflow/job.hpp"

namespace shoal::workflow {

/// Collective. For --dry-run: prints what a rank needs, here and on other numbers of ranks.
void report_plan(Job& job, const Table& table, const MemoryDemand& demand);

/// The same for a command that reads no table, and needs so many bytes on any number of ranks.
void report_need(Job& job, Index bytes);

/// Collective. For a command that makes one pass, with only the buffers of its files. Throws an
/// `Error` if those do not fit. For a dry run it reports the plan, and returns false.
bool plan_one_pass(Job& job, const Table& table, Index reader_bytes = 0);

}  // namespace shoal::workflow
