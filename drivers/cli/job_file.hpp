#pragma once

#include "cli/arguments.hpp"

namespace shoal::cli {

Request read_job_file(const std::string& path);

}  // namespace shoal::cli
