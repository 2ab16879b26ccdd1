#pragma once

#include "cli/arguments.hpp"

namespace shoal::cli {

/// Local. A word that the shell has split from its option, or an option without its dashes, lands
/// among the data files. If it names no file, this throws an `Error` that says how to write it.
void refuse_stray_words(const Words& words, const Call& call, const Request& request);

}  // namespace shoal::cli
