#pragma once

#include "io/hdf5/storage/row_store.hpp"

namespace shoal::h5 {

/// For each axis of a dataset after the first, the runs of places to keep, in rising order.
using Cut = std::vector<std::vector<Range>>;

Index places_in(const std::vector<Range>& runs);

/// A dataset's rows with only the cells that the cut keeps. It reads no chunk that has none of them
/// and, of a dataset without chunks, no page.
std::unique_ptr<RowStore> open_cut_rows(const Dataset& dataset, hid_t type, const Cut& cut);

}  // namespace shoal::h5
