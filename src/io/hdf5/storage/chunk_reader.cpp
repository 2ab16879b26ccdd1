#include "io/hdf5/storage/chunk_reader.hpp"

#include <array>
#include <cstring>

#include "io/hdf5/coding.hpp"
#include "io/hdf5/storage/filters.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal::h5 {
namespace {

/// Whether to read chunks by file address. HDF5 1.10 scans all chunks to find one address, so that
/// pays only for a few large chunks.
bool are_worth_addresses(const Dataset& dataset, const Shape& chunk, Index chunk_bytes) {
    double count = 1;
    for (std::size_t axis = 0; axis < chunk.size(); ++axis)
        count *= static_cast<double>(ceil_div(dataset.shape[axis], chunk[axis]));
    // Releases differ in whether an address counts the user block.
    hsize_t user_block = 0;
    H5Pget_userblock(Id(H5Fget_create_plist(dataset.file.id)), &user_block);
    return chunk_bytes >= Index{1} << 18 && 64 * count <= static_cast<double>(chunk_bytes) &&
           user_block == 0 && file_of(dataset.id) == file_of(dataset.file.id);
}

herr_t read_stored_chunk(hid_t dataset, const hsize_t* corner, std::uint32_t* skipped, void* out) {
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk1(dataset, H5P_DEFAULT, corner, skipped, out);
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped, out);
#endif
}

/// Copies `count` runs of `bytes`, which lie a stride apart on each side.
void copy_runs(const std::byte* from, Index from_stride, std::byte* to, Index to_stride,
               Index count, Index bytes) {
    const auto copy = [&](auto size) {
        for (Index i = 0; i < count; ++i)
            std::memcpy(to + i * to_stride, from + i * from_stride, size);
    };
    // With a constant size, the copy is one instruction.
    if (bytes == 4) return copy(std::integral_constant<Index, 4>());
    if (bytes == 8) return copy(std::integral_constant<Index, 8>());
    if (bytes == 16) return copy(std::integral_constant<Index, 16>());
    copy(bytes);
}

/// One axis of a copy between two arrays. Strides are in bytes.
struct CopyAxis {
    Index count;
    Index from_stride;
    Index to_stride;
};

void copy_along(std::span<const CopyAxis> axes, const std::byte* from, std::byte* to) {
    const CopyAxis outer = axes.front();
    const Index run = axes.back().count * axes.back().to_stride;
    if (axes.size() == 1) return copy_runs(from, 0, to, 0, 1, run);
    if (axes.size() == 2)
        return copy_runs(from, outer.from_stride, to, outer.to_stride, outer.count, run);
    for (Index i = 0; i < outer.count; ++i)
        copy_along(axes.subspan(1), from + i * outer.from_stride, to + i * outer.to_stride);
}

}  // namespace

std::unique_ptr<ChunkReader> ChunkReader::open(const Dataset& dataset, hid_t type, bool by_rows) {
    const Id creation(H5Dget_create_plist(dataset.id));
    Shape chunk = chunk_shape(creation);
    unsigned options = 0;
    if (chunk.size() != dataset.shape.size() || H5Pget_chunk_opts(creation, &options) < 0 ||
        options != 0 || H5Tequal(dataset.type, type) <= 0 || !has_fixed_size(type))
        return nullptr;
    auto filters = own_filters(creation, static_cast<Index>(H5Tget_size(type)));
    if (!filters) return nullptr;
    return std::make_unique<ChunkReader>(dataset, std::move(chunk), std::move(*filters), by_rows);
}

ChunkReader::ChunkReader(const Dataset& dataset, Shape chunk, std::vector<H5Z_filter_t> filters,
                         bool by_rows)
    : dataset_(dataset),
      chunk_(std::move(chunk)),
      filters_(std::move(filters)),
      value_bytes_(static_cast<Index>(H5Tget_size(dataset.type))),
      chunk_bytes_(element_count(chunk_) * value_bytes_),
      reads_rows_alone_(by_rows && filters_.empty() &&
                        are_worth_addresses(dataset, chunk_, chunk_bytes_)) {}

bool ChunkReader::read(const Box& box, std::byte* out) const {
    if (element_count(box.lengths) == 0) return true;
    const auto first_along = [&](Index axis) {
        return box.start[axis] / chunk_[axis] * chunk_[axis];
    };
    Corner corner(chunk_.size());
    for (Index axis = 0; axis < std::ssize(corner); ++axis) corner[axis] = first_along(axis);
    for (Index axis = 0; axis >= 0;) {
        if (!read_chunk(corner, box, out)) return false;
        for (axis = std::ssize(corner) - 1; axis >= 0; corner[axis] = first_along(axis), --axis) {
            corner[axis] += chunk_[axis];
            if (static_cast<Index>(corner[axis]) < box.start[axis] + box.lengths[axis]) break;
        }
    }
    return true;
}

bool ChunkReader::read_chunk(const Corner& corner, const Box& box, std::byte* out) const {
    thread_local Box source;  // reused, since one-row chunks would be dominated by allocation
    source.start.assign(corner.begin(), corner.end());
    source.lengths = chunk_;
    if (reads_rows_alone_) return read_rows(corner, source, box, out);

    Scratch<std::byte> stored;
    hsize_t size = 0;
    std::uint32_t skipped_filters = 0;
    {
        const auto held = lock();
        // No filter here makes a chunk much larger.
        if (H5Dget_chunk_storage_size(dataset_.id, corner.data(), &size) < 0 || size == 0 ||
            size > 2 * static_cast<hsize_t>(chunk_bytes_) + 1024 ||
            read_stored_chunk(dataset_.id, corner.data(), &skipped_filters,
                              stored.reserve(std::max(static_cast<Index>(size), chunk_bytes_))) < 0)
            return false;
    }
    const Scratch<std::byte> other(filters_.empty() ? 0 : chunk_bytes_);
    std::span<std::byte> values = stored.first(static_cast<Index>(size));
    for (Index i = std::ssize(filters_) - 1; i >= 0; --i) {
        if ((skipped_filters >> i & 1U) != 0) continue;
        if (filters_[i] == H5Z_FILTER_FLETCHER32) {
            values = without_checksum(values);
            continue;
        }
        const auto target = (values.data() == stored.data() ? other : stored).first(chunk_bytes_);
        if (!undo_filter(filters_[i], value_bytes_, values, target)) return false;
        values = target;
    }
    if (std::ssize(values) != chunk_bytes_) return false;
    copy_overlap(source, values.data(), box, out);
    return true;
}

bool ChunkReader::read_rows(const Corner& corner, Box source, const Box& box,
                            std::byte* out) const {
    const std::optional<Index> address = address_of(corner);
    if (!address) return false;
    const Index row_bytes = chunk_bytes_ / chunk_[0];
    const Index skipped = std::max<Index>(box.start[0] - source.start[0], 0);
    source.lengths[0] =
        std::min(chunk_[0], box.start[0] + box.lengths[0] - source.start[0]) - skipped;
    source.start[0] += skipped;
    const Index bytes = source.lengths[0] * row_bytes;
    const Scratch<std::byte> stored(has_whole_rows() ? 0 : bytes);
    std::byte* const target =
        has_whole_rows() ? out + (source.start[0] - box.start[0]) * row_bytes : stored.data();
    dataset_.file.raw.read_at(*address + skipped * row_bytes, std::span(target, bytes));
    if (!has_whole_rows()) copy_overlap(source, stored.data(), box, out);
    return true;
}

bool ChunkReader::has_whole_rows() const {
    return std::equal(chunk_.begin() + 1, chunk_.end(), dataset_.shape.begin() + 1);
}

std::optional<Index> ChunkReader::address_of(const Corner& corner) const {
    const auto held = lock();
    const auto [entry, is_new] = addresses_.try_emplace(corner, HADDR_UNDEF);
    unsigned skipped_filters = 0;
    hsize_t size = 0;
    if (is_new && (H5Dget_chunk_info_by_coord(dataset_.id, corner.data(), &skipped_filters,
                                              &entry->second, &size) < 0 ||
                   static_cast<Index>(size) != chunk_bytes_))
        entry->second = HADDR_UNDEF;
    return entry->second == HADDR_UNDEF ? std::nullopt : std::optional<Index>(entry->second);
}

void ChunkReader::copy_overlap(const Box& source, const std::byte* values, const Box& box,
                               std::byte* out) const {
    std::array<CopyAxis, H5S_MAX_RANK> axes;
    Index from_stride = value_bytes_;
    Index to_stride = value_bytes_;
    for (Index axis = std::ssize(chunk_) - 1; axis >= 0; --axis) {
        const Index begin = std::max(source.start[axis], box.start[axis]);
        const Index end = std::min(source.start[axis] + source.lengths[axis],
                                   box.start[axis] + box.lengths[axis]);
        axes[axis] = {end - begin, from_stride, to_stride};
        values += (begin - source.start[axis]) * from_stride;
        out += (begin - box.start[axis]) * to_stride;
        from_stride *= source.lengths[axis];
        to_stride *= box.lengths[axis];
    }
    copy_along(std::span(axes).first(chunk_.size()), values, out);
}

}  // namespace shoal::h5
