#pragma once

namespace shoal::h5 {

/// Call this before MPI starts. HDF5 then skips its clean-up at exit and in `MPI_Finalize`, which
/// crashes on a file that could not be closed because the disk was full.
void start_without_cleanup();

}  // namespace shoal::h5
