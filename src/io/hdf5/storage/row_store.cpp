#include "io/hdf5/storage/row_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory_resource>

#include "io/hdf5/storage/band_cache.hpp"
#include "io/hdf5/storage/chunk_reader.hpp"
#include "io/hdf5/storage/selection_reader.hpp"
#include "shoal/core/buffer.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

constexpr Index most_band_cache = Index{1} << 30;

/// Rows that lie in the file one after another, and are read without HDF5 and its lock.
class ContiguousRows final : public RowStore {
public:
    ContiguousRows(const File& file, Index start, Index rows, Index row_bytes)
        : RowStore(rows, row_bytes), file_(file), start_(start) {}

    void read(Range rows, std::byte* out, Leases& /*leases*/) const override {
        file_.read_ahead({start_ + rows.begin * row_bytes(), start_ + rows.end * row_bytes()});
        file_.read_at(start_ + rows.begin * row_bytes(), std::span(out, rows.size() * row_bytes()));
    }

private:
    const File& file_;
    Index start_;
};

/// Consecutive rows, decoded, with the axes in their stored order.
struct Band {
    Range rows;
    Buffer<std::byte> bytes;
    std::pmr::monotonic_buffer_resource texts;
    bool text_too_long = false;
};

void* allocate_band_text(std::size_t bytes, void* owner) noexcept {
    auto* band = static_cast<Band*>(owner);
    band->text_too_long |= bytes > longest_text + 1;
    try {
        return band->text_too_long ? nullptr : band->texts.allocate(bytes, 1);
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

/// For each column of a transposed array, its row-major index over all stored axes but the last.
std::vector<Index> transposed_order(const Shape& shape) {
    std::vector<Index> order{0};
    Index step = 1;
    for (Index axis = std::ssize(shape) - 2; axis >= 0; step *= shape[axis--]) {
        std::vector<Index> finer;
        for (const Index place : order) {
            for (Index k = 0; k < shape[axis]; ++k) finer.push_back(place + k * step);
        }
        order = std::move(finer);
    }
    return order;
}

/// Rows in chunks, or in any form that only HDF5 can read. A band of whole chunks is read at a
/// time, so that each is decoded once, and the bands that threads are working through are kept.
class BandedRows final : public RowStore {
public:
    BandedRows(const Dataset& dataset, hid_t type, bool transposed, const Box& window, Index rows,
               Index row_bytes)
        : RowStore(rows, row_bytes),
          dataset_(dataset.file, dataset.path),
          window_(window),
          reader_(dataset.id, dataset.name()),
          chunks_(
              ChunkReader::open(dataset_, type, !transposed && window.lengths == dataset.shape)),
          type_(H5Tcopy(type)),
          value_bytes_(static_cast<Index>(H5Tget_size(type))),
          has_texts_(!has_fixed_size(type)),
          transposed_(transposed) {
        for (const std::string& path : reader_.files()) {
            if (path != dataset.file.path) dataset.file.linked_files.insert(path);
        }
        if (transposed) order_ = transposed_order(dataset.shape);
        const Shape& chunk = reader_.chunk();
        const bool cuts_chunks = chunks_ && chunks_->reads_rows_alone();
        // When reading parts of chunks, take about 1 MiB of rows, to be worth the system calls.
        const Index chunk_rows =
            chunk.empty() ? 1
            : cuts_chunks
                ? std::min(chunk[0], ceil_div(Index{1} << 20, std::max<Index>(row_bytes, 1)))
                : chunk[transposed ? chunk.size() - 1 : 0];
        // A chunk is in memory both packed and decoded: once for each thread, or once inside HDF5.
        if (!chunk.empty() && !cuts_chunks)
            decoding_bytes_ = 2 * element_count(chunk) * value_bytes_ *
                              (chunks_ ? dataset.file.resources.threads : 1);
        size_bands(std::clamp<Index>(chunk_rows, 1, std::max<Index>(rows, 1)));
    }

    void read(Range rows, std::byte* out, Leases& leases) const override {
        const bool needs_no_band =
            chunks_ && chunks_->reads_rows_alone() && chunks_->has_whole_rows();
        if (needs_no_band && chunks_->read(box_of(rows), out)) return;
        while (!rows.empty()) {
            const Index first = rows.begin / band_rows_ * band_rows_;
            const Range piece{rows.begin, std::min(rows.end, first + band_rows_)};
            const Range whole{first, std::min(first + band_rows_, this->rows())};
            const std::shared_ptr<const Band> band =
                bands_.at(whole, piece.size(), most_bands_, [&] { return decode(whole); });
            copy(*band, piece, out);
            // Only texts point into the band. A lease would keep it alive beside the cache's own.
            if (has_texts_) leases.emplace_back(band);
            out += piece.size() * row_bytes();
            rows.begin = piece.end;
        }
    }

    Index cache_bytes() const override { return band_bytes() + decoding_bytes_; }

private:
    Index band_bytes() const { return std::min(most_bands_ * band_rows_, rows()) * row_bytes(); }

    /// Keeps two bands for each thread: its present one, and its first, which the neighbouring
    /// thread will end in. If that takes too much memory, it keeps fewer, and then makes bands
    /// shorter than a chunk.
    void size_bands(Index chunk_rows) {
        const Index threads = dataset_.file.resources.threads;
        const Index bytes = std::max<Index>(row_bytes(), 1);
        const Index least = reader_.is_virtual() ? 1 << 22 : 1 << 15;  // a virtual read opens files
        const Index worth_a_call = std::clamp<Index>(1024 * bytes, least, 1 << 22);
        band_rows_ = round_up(ceil_div(worth_a_call, bytes), chunk_rows);
        most_bands_ = 2 * threads + 1;
        if (band_bytes() <= most_band_cache) return;
        const Index affordable_rows = most_band_cache / bytes;
        most_bands_ = std::max(threads, affordable_rows / band_rows_);
        const Index cuts = ceil_div(band_rows_, std::max<Index>(affordable_rows / most_bands_, 1));
        band_rows_ = ceil_div(band_rows_, cuts);
    }

    Box box_of(Range rows) const {
        Box box = window_;
        (transposed_ ? box.start.back() : box.start.front()) = rows.begin;
        (transposed_ ? box.lengths.back() : box.lengths.front()) = rows.size();
        return box;
    }

    std::shared_ptr<Band> decode(Range rows) const {
        auto band = std::make_shared<Band>();
        band->rows = rows;
        const Box box = box_of(rows);
        band->bytes.reserve(rows.size() * row_bytes());
        if (!chunks_ || !chunks_->read(box, band->bytes.data())) read_through_hdf5(box, band.get());
        return band;
    }

    void read_through_hdf5(const Box& box, Band* band) const {
        const auto held = lock();
        const std::vector<hsize_t> start(box.start.begin(), box.start.end());
        const std::vector<hsize_t> count(box.lengths.begin(), box.lengths.end());
        const Checker check = reading(dataset_.name());
        const Id space = check.own(H5Dget_space(dataset_.id));
        check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(),
                                  nullptr));
        const Id transfer(H5Pcreate(H5P_DATASET_XFER));
        H5Pset_vlen_mem_manager(
            transfer, allocate_band_text, band, [](void*, void*) {}, nullptr);
        // HDF5 leaves chunks that were never written untouched, if they have no fill value.
        std::memset(band->bytes.data(), 0, band->rows.size() * row_bytes());
        try {
            reader_.read(dataset_.id, space, make_space(box.lengths),
                         {type_, transfer, band->bytes.data()});
        } catch (const Error&) {
            if (!band->text_too_long) throw;
            throw input_error(fmt::format("{} has a text past the limit of {}", dataset_.name(),
                                          format_size(longest_text)));
        }
    }

    void copy(const Band& band, Range piece, std::byte* out) const {
        const Index skipped = piece.begin - band.rows.begin;
        if (!transposed_) {
            std::memcpy(out, &band.bytes[skipped * row_bytes()], piece.size() * row_bytes());
            return;
        }
        const auto transpose = [&](auto size) {
            for (Index i = skipped; i < skipped + piece.size(); ++i) {
                for (const Index place : order_) {
                    std::memcpy(out, &band.bytes[(place * band.rows.size() + i) * size], size);
                    out += size;
                }
            }
        };
        // With a constant size, the copy is one instruction.
        if (value_bytes_ == 8) return transpose(std::integral_constant<Index, 8>());
        if (value_bytes_ == 4) return transpose(std::integral_constant<Index, 4>());
        transpose(value_bytes_);
    }

    Dataset dataset_;
    Box window_;  // the cells to read
    SelectionReader reader_;
    std::unique_ptr<ChunkReader> chunks_;
    Id type_;
    Index value_bytes_;
    bool has_texts_;
    bool transposed_;
    std::vector<Index> order_;
    Index band_rows_ = 1;
    Index most_bands_ = 1;
    Index decoding_bytes_ = 0;
    mutable BandCache<Band> bands_;
};

}  // namespace

std::optional<Index> start_of_plain_rows(const Dataset& dataset, hid_t type) {
    const bool lies_as_it_is = H5Tequal(dataset.type, type) > 0 && has_fixed_size(type) &&
                               H5Dget_offset(dataset.id) != HADDR_UNDEF &&
                               H5Dget_storage_size(dataset.id) > 0 &&
                               file_of(dataset.id) == file_of(dataset.file.id);
    if (!lies_as_it_is) return std::nullopt;
    const auto start = static_cast<Index>(H5Dget_offset(dataset.id));
    const Index bytes = element_count(dataset.shape) * static_cast<Index>(H5Tget_size(type));
    if (start < 0 || bytes > dataset.file.raw.size() - start) {
        throw input_error(fmt::format("{} is damaged or cut short: the file is too small for {}",
                                      dataset.name(), format_shape(dataset.shape) + " values"));
    }
    return start;
}

std::unique_ptr<RowStore> open_rows(const Dataset& dataset, hid_t type, bool transposed) {
    const Shape shape = dataset.table_shape(transposed);
    dataset.check_size(shape);
    const Index rows = shape[0];
    const Index row_bytes =
        element_count({shape.begin() + 1, shape.end()}) * static_cast<Index>(H5Tget_size(type));
    const std::optional<Index> start =
        transposed && !dataset.is_vector() ? std::nullopt : start_of_plain_rows(dataset, type);
    if (start) return std::make_unique<ContiguousRows>(dataset.file.raw, *start, rows, row_bytes);
    const Box whole{Shape(shape.size()), dataset.shape};
    return std::make_unique<BandedRows>(dataset, type, transposed, whole, rows, row_bytes);
}

std::unique_ptr<RowStore> open_window(const Dataset& dataset, hid_t type, const Box& window) {
    const Index cells = element_count({window.lengths.begin() + 1, window.lengths.end()});
    return std::make_unique<BandedRows>(dataset, type, false, window, window.lengths[0],
                                        cells * static_cast<Index>(H5Tget_size(type)));
}

}  // namespace shoal::h5
