#pragma once

namespace shoal {

/// SIGUSR1 asks for a stop with a checkpoint. SIGTERM and SIGINT leave no time for one, and only
/// take a half-written file with them. The program calls this; the library leaves signals alone.
void install_signal_handlers();

bool stop_was_signalled();

}  // namespace shoal
