#pragma once

#include <optional>

#include "io/hdf5/handle.hpp"

namespace shoal::h5 {

/// Lets HDF5 read h5py's lzf, for which it has no decoder of its own.
void register_lzf();

/// The first filter of a dataset that is neither built in nor a plugin: "blosc (32001)".
std::optional<std::string> missing_filter(hid_t dataset);

}  // namespace shoal::h5
