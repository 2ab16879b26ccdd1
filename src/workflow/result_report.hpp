#pragma once

#include "shoal/io/result_file.hpp"
#include "shoal/learn/summary.hpp"
#include "shoal/report/page.hpp"

// A stored result, whichever command made it, for people to read. `path` names it in errors.

namespace shoal::workflow {

Summary summary_of(const StoredResult& result, const std::string& path);
Page page_of(const StoredResult& result, const std::string& path);

}  // namespace shoal::workflow
