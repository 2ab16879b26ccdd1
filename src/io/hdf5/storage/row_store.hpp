#pragma once

#include <memory>

#include "io/hdf5/coding.hpp"
#include "shoal/core/sparse_rows.hpp"

namespace shoal::h5 {

/// Keeps alive the texts that stored rows point to.
using Leases = std::vector<std::shared_ptr<const void>>;

/// Rows of bytes, whatever way the file keeps them. Threads may read at the same time.
class RowStore {
public:
    RowStore(Index rows, Index row_bytes) : rows_(rows), row_bytes_(row_bytes) {}
    RowStore(const RowStore&) = delete;
    RowStore& operator=(const RowStore&) = delete;
    virtual ~RowStore() = default;

    Index rows() const { return rows_; }
    Index row_bytes() const { return row_bytes_; }

    virtual void read(Range rows, std::byte* out, Leases& leases) const = 0;
    virtual Index cache_bytes() const { return 0; }

    /// For a sparse store only: the number of entries, and a read that appends rows in sparse form.
    virtual std::optional<Index> sparse_entries() const { return std::nullopt; }
    virtual void read_sparse(Range /*rows*/, SparseRows& /*out*/) const {}

private:
    Index rows_;
    Index row_bytes_;
};

/// A dataset's rows, with values of `type`.
std::unique_ptr<RowStore> open_rows(const Dataset& dataset, hid_t type, bool transposed);

/// The same with only the cells inside `window`, which spans all rows.
std::unique_ptr<RowStore> open_window(const Dataset& dataset, hid_t type, const Box& window);

/// Where in the file the values begin, if they lie there in one run and need no conversion.
std::optional<Index> start_of_plain_rows(const Dataset& dataset, hid_t type);

}  // namespace shoal::h5
