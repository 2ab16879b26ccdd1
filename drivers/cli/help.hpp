#pragma once

#include "cli/arguments.hpp"

namespace shoal::cli {

/// The help on a command, a method, both or, with no topic, the program. The topic `--markdown`
/// gives the manual's reference page.
std::string help_text(const Words& topic);

}  // namespace shoal::cli
