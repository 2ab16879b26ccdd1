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

/// Centred rows, stored in panels of three vectors' width. Either factor of a product is then one
/// run of memory, which the hardware fetches ahead.
template <class T>
class Panels {
public:
    Panels(Index rows, Index columns)
        : rows_(rows), columns_(columns), values_(round_up(columns, width) * rows) {}

    /// Sets a row from `value(d, j)`, which gives the vector that starts at column j.
    template <class Value>
    HWY_INLINE void set_row(Index row, Value value) const {
        const Full<T> full;
        const Index columns = columns_;
        const Index panel_size = rows_ * width;
        T* out = &values_[row * width];
        Index first = 0;
        for (; first + width <= columns; first += width, out += panel_size) {
#pragma GCC unroll 3
            for (Index j = 0; j < width; j += lanes<T>)
                hn::Store(value(full, first + j), full, out + j);
        }
        if (first == columns) return;
        for (Index j = 0; j < width; j += lanes<T>) hn::Store(hn::Zero(full), full, out + j);
        for_each_vector<T>(columns - first, [=](auto d, Index j) HWY_ATTR {
            store(value(d, first + j), d, out + j);
        });
    }

    /// Adds Z'Z to a packed triangle.
    void add_gram_matrix(double* packed) const {
        add_gram_matrix(packed,
                        [](auto, Index, Index, auto products) HWY_ATTR { return products; });
    }

    /// Adds what `amend(d, row, j, products)` makes of each vector of Z'Z.
    template <class Amend>
    void add_gram_matrix(double* packed, Amend amend) const {
        // The right factors of a band stay in the second-level cache while the left ones go by.
        constexpr Index band = 768 / Index{sizeof(T)} / width * width;
        for (Index first = 0; first < columns_; first += band) {
            for (Index top = first; top < columns_; top += width) {
                for (Index left = first; left < std::min(top, first + band); left += width)
                    add_square<false>(top, left, packed, amend);
                if (top < first + band) add_square<true>(top, top, packed, amend);
            }
        }
    }

private:
    static constexpr int vectors = 3;
    static constexpr Index width = vectors * lanes<T>;

    /// Of a tile. It divides the width, and fills the registers where that is possible. A product
    /// of integers needs a register of its own before it is added.
    static constexpr int height = HWY_TARGET <= HWY_AVX3                          ? 8
                                  : width % 4 == 0 && std::is_floating_point_v<T> ? 4
                                                                                  : 3;

    const T* panel(Index column) const {
        return &values_[column * rows_];
    }

    /// Adds the product of two panels, or its lower triangle if they are the same.
    template <bool OnDiagonal, class Amend>
    void add_square(Index top, Index left, double* packed, Amend amend) const {
        Index first = top;
        // A tile that is one vector wide needs eight rows to keep the multipliers busy.
        if constexpr (OnDiagonal && height < 8 && lanes<T> == 2 * height) {
            add_tile<true, 1, 2 * height>(top, left, first, packed, amend);
            first += 2 * height;
        }
        for (; first < std::min(top + width, columns_); first += height)
            add_tile<OnDiagonal, vectors, height>(top, left, first, packed, amend);
    }

    /// Adds the rows of that product that begin at `first`.
    template <bool OnDiagonal, int Vectors, int Height, class Amend>
    HWY_INLINE void add_tile(Index top, Index left, Index first, double* packed,
                             Amend amend) const {
        const auto length = [=](Index row) { return OnDiagonal ? row + 1 - left : width; };
        HWY_ALIGN T tile[Height * width];
        const Index end = std::min(first + Height, columns_);
        // The tile's place in `packed` is probably not in the cache.
        for (Index row = first; row < end; ++row)
            prefetch(packed + packed_size(row) + left, length(row));
        multiply_tile<T, Vectors, Height>(
            {panel(top) + first - top, 1, width, panel(left), width, tile, width, rows_, false},
            length(end - 1));
        for (Index row = first; row < end; ++row) {
            double* out = packed + packed_size(row) + left;
            const T* sums = tile + (row - first) * width;
            for_each_vector<double>(length(row), [=](auto d, Index j) HWY_ATTR {
                store(hn::Add(load(d, out + j), amend(d, row, left + j, load(d, sums + j))), d,
                      out + j);
            });
        }
    }

    Index rows_;
    Index columns_;
    Scratch<T> values_;
};

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
