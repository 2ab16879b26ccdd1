#pragma once

#include <map>
#include <memory>

#include "io/hdf5/dataset.hpp"

namespace shoal::h5 {

/// Reads raw chunks, and does the decompressing and copying itself. HDF5 would do that under its
/// global lock, and a value at a time where chunks are narrow.
class ChunkReader {
public:
    /// Null unless the dataset has chunks of `type`, with no filters but gzip, lzf, shuffle and a
    /// checksum. The caller holds `lock()`, and the dataset must outlive the reader. `by_rows`
    /// promises that boxes are cut along the first axis only.
    static std::unique_ptr<ChunkReader> open(const Dataset& dataset, hid_t type, bool by_rows);

    ChunkReader(const Dataset& dataset, Shape chunk, std::vector<H5Z_filter_t> filters,
                bool by_rows);

    /// Whether some rows of a chunk can be read without reading the whole chunk.
    bool reads_rows_alone() const { return reads_rows_alone_; }

    /// Whether its chunks are cut along the first axis only.
    bool has_whole_rows() const;

    /// Threads may call it at the same time. Returns false if a chunk was never written or does not
    /// decode. The caller should then read through HDF5, which gives the fill value or the error.
    bool read(const Box& box, std::byte* out) const;

private:
    using Corner = std::vector<hsize_t>;

    bool read_chunk(const Corner& corner, const Box& box, std::byte* out) const;
    bool read_rows(const Corner& corner, Box source, const Box& box, std::byte* out) const;
    std::optional<Index> address_of(const Corner& corner) const;
    void copy_overlap(const Box& source, const std::byte* values, const Box& box,
                      std::byte* out) const;

    const Dataset& dataset_;
    Shape chunk_;
    std::vector<H5Z_filter_t> filters_;
    Index value_bytes_;
    Index chunk_bytes_;
    bool reads_rows_alone_;
    mutable std::map<Corner, haddr_t> addresses_;  // guarded by `lock()`
};

}  // namespace shoal::h5
