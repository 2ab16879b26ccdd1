#include "kernels/algebra/scatter_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/scatter_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Dense rows are centred a patch at a time, which stays in the cache while it is multiplied.
constexpr Index patch_columns = 32 * tile_rows;

template <class T, class Input>
class Patches {
public:
    static constexpr Index stride = padded_stride<T>(patch_columns);

    Patches(std::span<const Input* const> rows, const T* center, Index columns)
        : rows_(rows), center_(center), columns_(columns) {}

    Index length_at(Index first) const { return std::min(patch_columns, columns_ - first); }

    /// The patch that begins at the column `first`.
    HWY_INLINE const T* centred(Index first) const {
        const Index length = length_at(first);
        const Index count = std::ssize(rows_);
        for (Index i = 0; i < count; ++i) {
            T* out = &values_[i * stride];
            for_each_vector<T>(length, [=, row = rows_[i] + first, center = center_ + first](
                                           auto d, Index j) HWY_ATTR {
                store(hn::Sub(load(d, row + j), load(d, center + j)), d, out + j);
            });
            if (length < patch_columns) std::fill_n(out + length, tile_rows, T{0});
        }
        std::fill(&values_[count * stride], &values_[round_up(count, tile_rows) * stride], T{0});
        return values_.data();
    }

    /// For `multiply`: fetches the patch at `first`, and those rows of a matrix, over so many
    /// tiles. A patch has too many short runs for the hardware to foresee.
    class Prefetch {
    public:
        Prefetch(const Patches& patches, Index first, const T* matrix, Index width, Index tiles)
            : rows_(first >= 0 && first < patches.columns_ ? patches.rows_
                                                           : patches.rows_.first(0)),
              first_(first),
              length_(patches.length_at(first)),
              matrix_(rows_.empty() ? matrix : matrix + first * width),
              rows_at_once_(ceil_div(std::ssize(rows_), tiles)),
              values_a_row_(length_ * width / std::ssize(patches.rows_)) {}

        HWY_INLINE void operator()(Index /*top*/, bool /*is_new*/) {
            for (const Index end = std::min(done_ + rows_at_once_, std::ssize(rows_)); done_ < end;
                 ++done_) {
                prefetch_to_second_level(rows_[done_] + first_, length_);
                prefetch_to_second_level(matrix_ + done_ * values_a_row_, values_a_row_);
            }
        }

    private:
        std::span<const Input* const> rows_;
        Index first_;
        Index length_;
        const T* matrix_;
        Index rows_at_once_;
        Index values_a_row_;
        Index done_ = 0;
    };

private:
    std::span<const Input* const> rows_;
    const T* center_;
    Index columns_;
    Scratch<T> values_{rows_at_a_visit * stride};
};

/// Turns the rows of Z A into those of W (Z A - offset).
template <class T, class Sum>
HWY_INLINE void weigh_images(const ScatterFactors& factors, const Sum* sums, Index rows,
                             std::span<const double> weights, T* images) {
    const Index width = factors.matrix.columns();
    const double* offset = factors.offset.data();
    for (Index i = 0; i < rows; ++i, sums += width, images += width) {
        const double weight = factors.weight_unit * (weights.empty() ? 1 : weights[i]);
        for_each_vector<double>(width, [=](auto d, Index c) HWY_ATTR {
            const auto image = hn::Sub(load(d, sums + c), load(d, offset + c));
            store(hn::Mul(image, hn::Set(d, weight)), d, images + c);
        });
    }
}

template <class T, class Input>
void add_dense_strip(const ScatterFactors& factors, std::span<const Input* const> x,
                     std::span<const double> weights, T* sums) {
    using Own = Patches<T, Input>;
    const Index count = std::ssize(x);
    const Index p = factors.matrix.rows();
    const Index width = factors.matrix.columns();
    const auto* matrix = reinterpret_cast<const T*>(factors.matrix.bytes().data());
    const Own patches(x, reinterpret_cast<const T*>(factors.center.bytes().data()), p);
    const Scratch<T> images(rows_at_a_visit * width);

    // The patches' products add up in double, so that a long row loses no digits.
    const Scratch<double> totals(count * width, 0);
    for (Index j = 0; j < p; j += patch_columns) {
        multiply<T>({patches.centred(j), Own::stride, 1, matrix + j * width, width, images.data(),
                     width, patches.length_at(j), false},
                    count, width,
                    typename Own::Prefetch(patches, j + patch_columns, matrix, width,
                                           2 * ceil_div(count, tile_rows)));
        for_each_vector<double>(count * width, [total = totals.data(), more = images.data()](
                                                   auto d, Index at) HWY_ATTR {
            store(hn::Add(load(d, total + at), load(d, more + at)), d, total + at);
        });
    }
    weigh_images(factors, totals.data(), count, weights, images.data());

    // Backwards, since the last patches are still in the cache.
    for (Index j = (p - 1) / patch_columns * patch_columns; j >= 0; j -= patch_columns) {
        multiply<T>({patches.centred(j), 1, Own::stride, images.data(), width, sums + j * width,
                     width, count, true},
                    patches.length_at(j), width,
                    typename Own::Prefetch(patches, j - patch_columns, sums, width,
                                           patch_columns / tile_rows));
    }
}

template <class Input>
void add_dense_rows(const ScatterFactors& factors, std::span<const Rows> blocks,
                    std::span<const double> weights, void* sums) {
    std::vector<const Input*> all;
    for (const Rows& block : blocks) {
        for (Index i = 0; i < block.rows(); ++i)
            all.push_back(reinterpret_cast<const Input*>(block.bytes().data()) +
                          i * block.columns());
    }
    const Index strips = ceil_div(std::ssize(all), rows_at_a_visit);
    const Index each = round_up(ceil_div(std::ssize(all), std::max<Index>(strips, 1)), tile_rows);
    for (Index first = 0; first < std::ssize(all); first += each) {
        const auto x = std::span<const Input* const>(all).subspan(
            first, std::min(each, std::ssize(all) - first));
        const auto own = weights.empty() ? weights : weights.subspan(first, x.size());
        if (factors.matrix.precision() == Precision::float64) {
            add_dense_strip(factors, x, own, static_cast<double*>(sums));
        } else {
            add_dense_strip(factors, x, own, static_cast<Input*>(sums));
        }
    }
}

/// Some consecutive entries of one sparse row, and the first `Length` values of each row of a
/// matrix that they select from.
template <class T, Index Length>
struct Entries {
    static constexpr Index vectors = Length / lanes<T>;

    const std::int32_t* columns;
    const double* values;
    Index count;
    Index width;

    /// image += the entries times the matrix.
    HWY_INLINE void gather(const T* matrix, T* image) const {
        const Full<T> d;
        // Two sets of sums, so that an addition need not wait for the one before it.
        hn::Vec<Full<T>> even[vectors];
        hn::Vec<Full<T>> odd[vectors];
        for (Index v = 0; v < vectors; ++v) even[v] = odd[v] = hn::Zero(d);
        const auto add = [&](Index at, hn::Vec<Full<T>>(&sums)[vectors]) HWY_ATTR {
            const auto value = hn::Set(d, static_cast<T>(values[at]));
            const T* row = matrix + columns[at] * width;
#pragma GCC unroll 8
            for (Index v = 0; v < vectors; ++v)
                sums[v] = hn::MulAdd(value, hn::LoadU(d, row + v * lanes<T>), sums[v]);
        };
        for (Index at = 0; at + 1 < count; at += 2) {
            add(at, even);
            add(at + 1, odd);
        }
        if (count % 2 != 0) add(count - 1, even);
#pragma GCC unroll 8
        for (Index v = 0; v < vectors; ++v) {
            T* out = image + v * lanes<T>;
            hn::StoreU(hn::Add(hn::LoadU(d, out), hn::Add(even[v], odd[v])), d, out);
        }
    }

    /// The matrix += the entries, transposed, times `image`.
    HWY_INLINE void scatter(const T* image, T* matrix) const {
        const Full<T> d;
        hn::Vec<Full<T>> own[vectors];
        for (Index v = 0; v < vectors; ++v) own[v] = hn::LoadU(d, image + v * lanes<T>);
        for (Index at = 0; at < count; ++at) {
            const auto value = hn::Set(d, static_cast<T>(values[at]));
            T* row = matrix + columns[at] * width;
#pragma GCC unroll 8
            for (Index v = 0; v < vectors; ++v) {
                T* out = row + v * lanes<T>;
                hn::StoreU(hn::MulAdd(value, own[v], hn::LoadU(d, out)), d, out);
            }
        }
    }
};

/// Calls `use(entries, row, first)` to cover every row, and the `width` columns of a matrix.
template <class T, class Use>
HWY_INLINE void for_each_run(const SparseRows& rows, Index width, Use use) {
    constexpr Index line = line_length<T>;
    for (Index i = 0; i < rows.rows(); ++i) {
        const Range own = rows.entries(i);
        const std::int32_t* columns = rows.indices.data() + own.begin;
        const double* values = rows.values.data() + own.begin;
        Index first = 0;
        for (; first + 2 * line <= width; first += 2 * line)
            use(Entries<T, 2 * line>{columns, values, own.size(), width}, i, first);
        if (first < width) use(Entries<T, line>{columns, values, own.size(), width}, i, first);
    }
}

template <class T>
void add_sparse_rows(const ScatterFactors& factors, const T* matrix, const SparseRows& rows,
                     std::span<const double> weights, T* sums) {
    const Index width = factors.matrix.columns();
    const Scratch<T> images(rows.rows() * width, 0);
    for_each_run<T>(rows, width, [&](const auto& entries, Index i, Index first) HWY_ATTR {
        entries.gather(matrix + first, &images[i * width + first]);
    });
    weigh_images(factors, images.data(), rows.rows(), weights, images.data());
    for_each_run<T>(rows, width, [&](const auto& entries, Index i, Index first) HWY_ATTR {
        entries.scatter(&images[i * width + first], sums + first);
    });
}

template <class T>
void add_all(T* sums, const T* more, Index count) {
    for_each_vector<T>(count, [=](auto d, Index at) HWY_ATTR {
        store(hn::Add(load(d, sums + at), load(d, more + at)), d, sums + at);
    });
}

}  // namespace

void add_dense_scatter_product_kernel(const ScatterFactors& factors, std::span<const Rows> blocks,
                                      std::span<const double> weights, void* sums) {
    if (blocks.front().precision() == Precision::float32)
        return add_dense_rows<float>(factors, blocks, weights, sums);
    add_dense_rows<double>(factors, blocks, weights, sums);
}

void add_sparse_scatter_product_kernel(const ScatterFactors& factors, const SparseRows& rows,
                                       std::span<const double> weights, void* sums) {
    factors.matrix.visit([&](const auto* matrix) HWY_ATTR {
        add_sparse_rows(factors, matrix, rows, weights,
                        static_cast<Pointee<decltype(matrix)>*>(sums));
    });
}

void add_numbers_kernel(const Rows& more, void* sums) {
    more.visit([&](const auto* values) HWY_ATTR {
        add_all(static_cast<Pointee<decltype(values)>*>(sums), values, more.columns());
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(add_dense_scatter_product_kernel);
HWY_EXPORT(add_sparse_scatter_product_kernel);
HWY_EXPORT(add_numbers_kernel);

void add_scatter_product(const ScatterFactors& factors, std::span<const Rows> blocks,
                         std::span<const double> weights, void* sums) {
    HWY_DYNAMIC_DISPATCH(add_dense_scatter_product_kernel)(factors, blocks, weights, sums);
}

void add_scatter_product(const ScatterFactors& factors, const SparseRows& rows,
                         std::span<const double> weights, void* sums) {
    HWY_DYNAMIC_DISPATCH(add_sparse_scatter_product_kernel)(factors, rows, weights, sums);
}

void add_numbers(Precision precision, void* sums, const void* more, Index bytes) {
    HWY_DYNAMIC_DISPATCH(add_numbers_kernel)
    ({more, precision, 1, bytes / bytes_of(precision)}, sums);
}

}  // namespace shoal::kernels
#endif
