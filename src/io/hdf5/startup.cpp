#include "io/hdf5/startup.hpp"

#include <hdf5.h>

namespace shoal::h5 {

void start_without_cleanup() {
    H5dont_atexit();
    H5open();
}

}  // namespace shoal::h5
