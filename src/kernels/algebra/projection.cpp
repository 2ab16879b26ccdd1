#include "kernels/algebra/projection.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/projection.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

constexpr Index projected_rows = 8 * tile_rows;

/// A few rows, centred, and their product with the map's matrix.
class Projected {
public:
    explicit Projected(const AffineMap& map)
        : map_(map),
          centred_stride_(padded_stride<double>(product_rows(map.matrix.rows()))),
          image_stride_(product_stride(map.matrix.columns())),
          centred_(projected_rows * centred_stride_),
          images_(projected_rows * image_stride_) {}

    template <class T>
    void compute(const T* x, Index count) {
        const Index p = map_.matrix.rows();
        const double* center = map_.center.data();
        for (Index i = 0; i < round_up(count, tile_rows); ++i) {
            double* out = &centred_[i * centred_stride_];
            const Index filled = i < count ? p : 0;
            for_each_vector<double>(filled, [=](auto d, Index j) HWY_ATTR {
                store(hn::Sub(load(d, x + i * p + j), load(d, center + j)), d, out + j);
            });
            std::fill(out + filled, out + centred_stride_, 0.0);
        }
        multiply<double>({centred_.data(), centred_stride_, 1, map_.matrix.data(),
                          map_.matrix.stride(), images_.data(), image_stride_, p, false},
                         count, map_.matrix.columns());
    }

    double* image(Index i) const { return &images_[i * image_stride_]; }

    /// Adds the centred rows, transposed, times their images.
    void add_cross_product(Index count, double* sums) const {
        multiply<double>({centred_.data(), 1, centred_stride_, images_.data(), image_stride_, sums,
                          image_stride_, count, true},
                         map_.matrix.rows(), map_.matrix.columns());
    }

private:
    const AffineMap& map_;
    Index centred_stride_;
    Index image_stride_;
    Scratch<double> centred_;
    Scratch<double> images_;
};

template <class In, class Out>
void map_rows(const AffineMap& map, const In* x, Index rows, Out* out) {
    const Index m = map.matrix.columns();
    const double* offset = map.offset.data();
    Projected batch(map);
    for (Index first = 0; first < rows; first += projected_rows) {
        const Index count = std::min(projected_rows, rows - first);
        batch.compute(x + first * map.matrix.rows(), count);
        for (Index i = 0; i < count; ++i, out += m) {
            const double* image = batch.image(i);
            for_each_vector<double>(m, [=](auto d, Index j) HWY_ATTR {
                store(hn::Add(load(d, image + j), load(d, offset + j)), d, out + j);
            });
        }
    }
}

/// A map with one column would leave a tile's lanes idle, so here the lanes run along the row.
template <class T>
void add_reweighed_vector(const AffineMap& map, const T* x, Index rows, const Reweigh& reweigh,
                          double* sums) {
    constexpr Index together = 16;
    const Index p = map.matrix.rows();
    const double* center = map.center.data();
    const Scratch<double> slopes(p);
    for (Index j = 0; j < p; ++j) slopes[j] = map.matrix.data()[j * map.matrix.stride()];
    const Scratch<double> totals(p, 0);
    for (Index first = 0; first < rows; first += together) {
        const Index count = std::min(together, rows - first);
        const T* own = x + first * p;
        double images[together];
        for (Index i = 0; i < count; ++i) {
            if (first + together + i < rows) prefetch(own + (together + i) * p, p);
            images[i] = sum_over<double>(p, [=, row = own + i * p, slope = slopes.data()](
                                                auto d, Index j, auto sum) HWY_ATTR {
                return hn::MulAdd(hn::Sub(load(d, row + j), load(d, center + j)),
                                  load(d, slope + j), sum);
            });
        }
        reweigh({first, first + count}, images, 1);
        for_each_vector<double>(p, [&, total = totals.data()](auto d, Index j) HWY_ATTR {
            const auto origin = load(d, center + j);
            auto sum = load(d, total + j);
            for (Index i = 0; i < count; ++i)
                sum = hn::MulAdd(hn::Sub(load(d, own + i * p + j), origin), hn::Set(d, images[i]),
                                 sum);
            store(sum, d, total + j);
        });
    }
    for (Index j = 0; j < p; ++j) sums[j * product_stride(1)] += totals[j];
}

}  // namespace

void apply_map_kernel(const AffineMap& map, const Rows& rows, bool in_double, void* images) {
    rows.visit([&](const auto* x) HWY_ATTR {
        if (in_double) return map_rows(map, x, rows.rows(), static_cast<double*>(images));
        map_rows(map, x, rows.rows(), static_cast<Pointee<decltype(x)>*>(images));
    });
}

void add_reweighed_product_kernel(const AffineMap& map, const Rows& rows, const Reweigh& reweigh,
                                  double* sums) {
    if (map.matrix.columns() == 1) {
        return rows.visit([&](const auto* x) HWY_ATTR {
            add_reweighed_vector(map, x, rows.rows(), reweigh, sums);
        });
    }
    Projected batch(map);
    for (Index first = 0; first < rows.rows(); first += projected_rows) {
        const Index count = std::min(projected_rows, rows.rows() - first);
        rows.visit([&](const auto* x)
                       HWY_ATTR { batch.compute(x + first * rows.columns(), count); });
        reweigh({first, first + count}, batch.image(0), product_stride(map.matrix.columns()));
        batch.add_cross_product(count, sums);
    }
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(apply_map_kernel);
HWY_EXPORT(add_reweighed_product_kernel);

AffineMap::AffineMap(const Matrix& values, Vector center_or_none, Vector offset_or_none)
    : matrix(values.rows(), values.columns()),
      center(std::move(center_or_none)),
      offset(std::move(offset_or_none)) {
    center.resize(values.rows());
    offset.resize(values.columns());
    for (Index i = 0; i < values.rows(); ++i) {
        for (Index j = 0; j < values.columns(); ++j) matrix(i, j) = values(i, j);
    }
}

void apply_map(const AffineMap& map, const Rows& rows, void* images) {
    HWY_DYNAMIC_DISPATCH(apply_map_kernel)(map, rows, false, images);
}

void apply_map_in_double(const AffineMap& map, const Rows& rows, double* images) {
    HWY_DYNAMIC_DISPATCH(apply_map_kernel)(map, rows, true, images);
}

void add_reweighed_product(const AffineMap& map, const Rows& rows, const Reweigh& reweigh,
                           double* sums) {
    HWY_DYNAMIC_DISPATCH(add_reweighed_product_kernel)(map, rows, reweigh, sums);
}

}  // namespace shoal::kernels
#endif
