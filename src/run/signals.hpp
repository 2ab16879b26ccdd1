#pragma once

namespace shoal {

/// SIGUSR1 asks for a stop with a checkpoint. SIGTERM, SIGINT and SIGHUP leave no time for one, and
/// only take a half-written file with them. The program calls this; the library leaves signals
/// alone.
void install_signal_handlers();

/// If the program was started with a standard stream closed, the next file that it opened would
/// get that stream's number, and the log would be written into it. This prevents that.
void occupy_standard_streams();

bool stop_was_signalled();

}  // namespace shoal
