#pragma once

#include <optional>

#include "io/hdf5/handle.hpp"

namespace shoal::h5 {

/// If the dataset needs h5py's filter lzf, and HDF5 has none, gives it a decoder. That is the one
/// lasting change to HDF5, which has no way to use a filter for one call.
void provide_lzf(hid_t dataset);

/// The first filter of a dataset that is neither built in nor a plugin: "blosc (32001)".
std::optional<std::string> missing_filter(hid_t dataset);

/// The filters in a dataset's creation properties, in order. Nothing unless `undo_filter` and
/// `without_checksum` can undo them all.
std::optional<std::vector<H5Z_filter_t>> own_filters(hid_t creation, Index value_bytes);

/// Verifies and strips the Fletcher32 checksum. Empty if the checksum is wrong.
std::span<std::byte> without_checksum(std::span<std::byte> stored);

/// Undoes gzip, lzf or shuffle, and needs no lock. Returns whether `stored` decodes to exactly the
/// size of `out`.
bool undo_filter(H5Z_filter_t filter, Index value_bytes, std::span<const std::byte> stored,
                 std::span<std::byte> out);

}  // namespace shoal::h5
