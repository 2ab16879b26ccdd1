#pragma once

namespace shoal::h5 {

/// For a program to call before it starts MPI. HDF5 then leaves out its own clean-up, at exit and
/// in `MPI_Finalize`, which crashes on a file that a full disk has kept from closing.
void start_without_cleanup();

}  // namespace shoal::h5
