#include "io/hdf5/storage/cut_rows.hpp"

#include <fmt/format.h>

#include <cstring>
#include <map>

#include "shoal/core/buffer.hpp"
#include "shoal/core/text.hpp"

namespace shoal::h5 {
namespace {

/// Bytes that go from a stored row to a row of the cut.
struct CopiedRun {
    Index from;
    Index to;
    Index bytes;
};

/// A part of each stored row that is read as one, and what is kept of it.
struct CutPiece {
    std::unique_ptr<RowStore> store;
    std::vector<CopiedRun> runs;
};

/// The same bytes of each of the rows that lie one after another in a file.
class StridedRows final : public RowStore {
public:
    StridedRows(const File& file, Index start, Index stride, Index rows, Index row_bytes)
        : RowStore(rows, row_bytes), file_(file), start_(start), stride_(stride) {}

    void read(Range rows, std::byte* out, Leases& /*leases*/) const override {
        const Index step = stride_ == row_bytes() ? rows.size() : 1;
        for (Index row = rows.begin; row < rows.end; row += step, out += row_bytes())
            file_.read_at(start_ + row * stride_, std::span(out, step * row_bytes()));
    }

private:
    const File& file_;
    Index start_;
    Index stride_;
};

class CutRows final : public RowStore {
public:
    CutRows(std::vector<CutPiece> pieces, Index rows, Index row_bytes)
        : RowStore(rows, row_bytes), pieces_(std::move(pieces)) {}

    void read(Range rows, std::byte* out, Leases& leases) const override {
        constexpr Index bytes_at_a_time = Index{1} << 20;
        for (const CutPiece& piece : pieces_) {
            const Index stored_bytes = piece.store->row_bytes();
            const Index step = std::min(ceil_div(bytes_at_a_time, stored_bytes), rows.size());
            const Scratch<std::byte> stored(step * stored_bytes);
            for (Index first = rows.begin; first < rows.end; first += step) {
                const Range some{first, std::min(first + step, rows.end)};
                piece.store->read(some, stored.data(), leases);
                for (Index i = 0; i < some.size(); ++i) {
                    std::byte* const row = out + (first - rows.begin + i) * row_bytes();
                    for (const CopiedRun& run : piece.runs)
                        std::memcpy(row + run.to, &stored[i * stored_bytes + run.from], run.bytes);
                }
            }
        }
    }

    Index cache_bytes() const override {
        Index bytes = 0;
        for (const CutPiece& piece : pieces_) bytes += piece.store->cache_bytes();
        return bytes;
    }

private:
    std::vector<CutPiece> pieces_;
};

/// Calls `use(corner, count)` for each kept run along the last axis, in the order of the cells.
void for_each_kept_run(const Cut& cut, Shape& corner,
                       const std::function<void(const Shape&, Index)>& use) {
    const std::size_t axis = corner.size();
    corner.emplace_back();
    for (const Range run : cut[axis]) {
        if (axis + 1 == cut.size()) {
            corner[axis] = run.begin;
            use(corner, run.size());
            continue;
        }
        for (corner[axis] = run.begin; corner[axis] < run.end; ++corner[axis])
            for_each_kept_run(cut, corner, use);
    }
    corner.pop_back();
}

/// Where a cell lies in a row of the box, in values. Unlike the box, `corner` has no axis of rows.
Index offset_in(const Box& box, const Shape& corner) {
    Index offset = 0;
    for (std::size_t axis = 0; axis < corner.size(); ++axis)
        offset = offset * box.lengths[axis + 1] + corner[axis] - box.start[axis + 1];
    return offset;
}

/// Reads through any gap that is shorter than a page, which the kernel would read anyway.
std::vector<CutPiece> pieces_of_plain_rows(const Dataset& dataset, Index start, Index value_bytes,
                                           const Cut& cut) {
    constexpr Index page_bytes = 4096;
    const Box whole{Shape(dataset.shape.size()), dataset.shape};
    const Index stride = element_count(dataset.shape) / dataset.shape[0] * value_bytes;
    std::vector<Range> spans;
    std::vector<CutPiece> pieces;
    Index to = 0;
    Shape corner;
    for_each_kept_run(cut, corner, [&](const Shape& at, Index count) {
        const Index from = offset_in(whole, at) * value_bytes;
        const Index bytes = count * value_bytes;
        if (spans.empty() || from - spans.back().end >= page_bytes) {
            spans.push_back(stride <= page_bytes ? Range{0, stride} : Range{from, from});
            pieces.emplace_back();
        }
        spans.back().end = std::max(spans.back().end, from + bytes);
        pieces.back().runs.push_back({from - spans.back().begin, to, bytes});
        to += bytes;
    });
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        pieces[i].store = std::make_unique<StridedRows>(dataset.file.raw, start + spans[i].begin,
                                                        stride, dataset.shape[0], spans[i].size());
    }
    return pieces;
}

/// Joins the runs that share a chunk, which is then decoded once. Scattered runs become one, since
/// each has a cache of its own.
std::vector<Range> covering_runs(const std::vector<Range>& runs, Index chunk) {
    constexpr std::size_t most_covers = 4;
    std::vector<Range> covers;
    for (const Range run : runs) {
        if (!covers.empty() && (covers.back().end - 1) / chunk == run.begin / chunk) {
            covers.back().end = run.end;
        } else {
            covers.push_back(run);
        }
    }
    if (covers.size() > most_covers) return {{runs.front().begin, runs.back().end}};
    return covers;
}

std::vector<CutPiece> pieces_of_chunks(const Dataset& dataset, hid_t type, const Cut& cut) {
    const auto value_bytes = static_cast<Index>(H5Tget_size(type));
    const Shape chunk = chunk_shape(Id(H5Dget_create_plist(dataset.id)));
    Cut covers;
    for (std::size_t axis = 0; axis < cut.size(); ++axis)
        covers.push_back(covering_runs(cut[axis], chunk.empty() ? 1 : chunk[axis + 1]));

    std::map<Shape, CutPiece> by_start;
    Index to = 0;
    Shape corner;
    Box window{Shape(dataset.shape.size()), dataset.shape};
    for_each_kept_run(cut, corner, [&](const Shape& at, Index count) {
        for (std::size_t axis = 0; axis < at.size(); ++axis) {
            const Range cover = *std::ranges::upper_bound(covers[axis], at[axis], {}, &Range::end);
            window.start[axis + 1] = cover.begin;
            window.lengths[axis + 1] = cover.size();
        }
        CutPiece& piece = by_start[window.start];
        if (!piece.store) piece.store = open_window(dataset, type, window);
        piece.runs.push_back({offset_in(window, at) * value_bytes, to, count * value_bytes});
        to += count * value_bytes;
    });
    std::vector<CutPiece> pieces;
    pieces.reserve(by_start.size());
    for (auto& entry : by_start) pieces.push_back(std::move(entry.second));
    return pieces;
}

}  // namespace

Index places_in(const std::vector<Range>& runs) {
    Index count = 0;
    for (const Range run : runs) count += run.size();
    return count;
}

std::unique_ptr<RowStore> open_cut_rows(const Dataset& dataset, hid_t type, const Cut& cut) {
    Shape shape{dataset.shape[0]};
    for (const std::vector<Range>& runs : cut) shape.push_back(places_in(runs));
    dataset.check_size(shape);
    const auto value_bytes = static_cast<Index>(H5Tget_size(type));
    const Index row_bytes = element_count({shape.begin() + 1, shape.end()}) * value_bytes;
    std::vector<CutPiece> pieces;
    if (element_count(shape) > 0) {
        const std::optional<Index> start = start_of_plain_rows(dataset, type);
        pieces = start ? pieces_of_plain_rows(dataset, *start, value_bytes, cut)
                       : pieces_of_chunks(dataset, type, cut);
    }
    if (pieces.size() == 1 && pieces[0].store->row_bytes() == row_bytes)
        return std::move(pieces[0].store);
    return std::make_unique<CutRows>(std::move(pieces), shape[0], row_bytes);
}

}  // namespace shoal::h5
