#pragma once

#include "io/text/parse/text_file.hpp"
#include "shoal/parallel/team.hpp"

namespace shoal::text {

/// Collective. Each gzip file is unpacked once, by one thread of one rank, which notes places where
/// the others can begin. With `only_start` that ends after a few megabytes of each file.
TextFiles open_files(const Team& team, const std::vector<std::string>& paths,
                     const std::string& encoding, bool only_start);

/// A note for the log if a gzip file is large enough to slow the job. Otherwise empty.
std::string note_on_gzip(const Team& team, const TextFiles& files);

}  // namespace shoal::text
