#pragma once

#include "learn/memory_plan.hpp"
#include "workflow/job.hpp"

namespace shoal::workflow {

/// Collective. For --dry-run: prints what a rank needs, here and on other numbers of ranks.
void report_plan(Job& job, const Table& table, const MemoryDemand& demand);

/// The same for a command that makes one pass, with only the buffers of its files.
void report_plan(Job& job, const Table& table, Index reader_bytes = 0);

}  // namespace shoal::workflow
