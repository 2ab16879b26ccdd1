#pragma once

#include <string>

namespace shoal::h5 {

/// HDF5 trusts the records inside a file, and a damaged one can crash it. After this, such a crash
/// ends the program as bad input, with a message. Other crashes go to the handlers that were there,
/// so call it once MPI has started.
void explain_crashes();

/// Records the file to name in the crash message.
void note_opened_file(const std::string& path);

}  // namespace shoal::h5
