// The symmetric product Z'Z, for scatter matrices.

#if defined(SHOAL_KERNELS_GRAM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_GRAM_INL
#undef SHOAL_KERNELS_GRAM_INL
#else
#define SHOAL_KERNELS_GRAM_INL
#endif

#include "kernels/algebra/scatter.hpp"
#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

/// Centred rows, stored in panels of columns. Two panels fit the second-level cache and the TLB,
/// which whole rows of a wide table would not.
template <class T>
class Panels {
public:
    static constexpr Index width = 192;  // a multiple of a tile's height and width on every target

    Panels(Index rows, Index columns)
        : rows_(rows),
          columns_(columns),
          stride_(padded_stride<T>(std::min(width, round_up(columns, tile_rows) + tile_rows))),
          values_(ceil_div(columns, width) * rows * stride_) {}

    T* at(Index row, Index column) const {
        return &values_[(column / width * rows_ + row) * stride_ + column % width];
    }

    /// Sets a row from `value(d, j)`, which gives the vector that starts at column j.
    template <class Value>
    HWY_INLINE void set_row(Index row, Value value) const {
        for (Index first = 0; first < columns_; first += width) {
            const Index count = std::min(width, columns_ - first);
            T* out = at(row, first);
            for (Index j = count / lanes<T> * lanes<T>; j < stride_; j += lanes<T>) {
                hn::Store(hn::Zero(Full<T>()), Full<T>(), out + j);
            }
            for_each_vector<T>(
                count, [=](auto d, Index j) HWY_ATTR { store(value(d, first + j), d, out + j); });
        }
    }

    /// Adds Z'Z to a packed triangle.
    void add_gram_matrix(double* packed) const {
        for (Index top = 0; top < columns_; top += width) {
            const Index bottom = std::min(top + width, columns_);
            for (Index left = 0; left < bottom; left += tile_columns<T>) {
                add_tiles({std::max(top, left / tile_rows * tile_rows), bottom}, left, packed);
            }
        }
    }

private:
    /// One column of tiles. Its right factor is taken a few rows at a time, which then stay in the
    /// first-level cache for all the tiles.
    void add_tiles(Range rows, Index left, double* packed) const {
        constexpr Index most_depth = 88;
        const Scratch<T> tiles(width * tile_columns<T>);
        const auto length = [&](Index row) { return std::min(tile_columns<T>, row + 1 - left); };
        for (Index s = 0; s < rows_; s += most_depth) {
            const Index depth = std::min(most_depth, rows_ - s);
            const bool is_last = s + depth == rows_;
            for (Index top = rows.begin; top < rows.end; top += tile_rows) {
                const Index bottom = std::min(top + tile_rows, rows.end);
                // The tile's place in `packed` is probably not in the cache. Prefetch two of its
                // rows during each partial product, to hide the latency.
                const Index awaited = top + 2 * (s / most_depth);
                const auto fetch =
                    [first = packed + packed_size(std::min(awaited, bottom - 1)) + left,
                     second = packed + packed_size(std::min(awaited + 1, bottom - 1)) +
                              left](Index step) {
                        __builtin_prefetch(first + step * 3 / 4, 0, 2);
                        __builtin_prefetch(second + step * 3 / 4, 0, 2);
                    };
                T* tile = &tiles[(top - rows.begin) * tile_columns<T>];
                multiply_tile<T>({at(s, top), 1, stride_, at(s, left), stride_, tile,
                                  tile_columns<T>, depth, s > 0},
                                 bottom - left, fetch);
                for (Index row = top; row < bottom && is_last; ++row, tile += tile_columns<T>) {
                    double* out = packed + packed_size(row) + left;
                    for_each_vector<double>(length(row), [=](auto d, Index j) HWY_ATTR {
                        store(hn::Add(load(d, out + j), load(d, tile + j)), d, out + j);
                    });
                }
            }
        }
    }

    Index rows_;
    Index columns_;
    Index stride_;
    Scratch<T> values_;
};

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
