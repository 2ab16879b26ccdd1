// The M step of overlapping Gaussians, as one matrix product for all of them.

#if defined(SHOAL_KERNELS_JOINT_MOMENTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_JOINT_MOMENTS_INL
#undef SHOAL_KERNELS_JOINT_MOMENTS_INL
#else
#define SHOAL_KERNELS_JOINT_MOMENTS_INL
#endif

#include "kernels/mixture/expectation-inl.hpp"
#include "kernels/mixture/mixture.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

/// The full moments of a panel's `central` components, about its one origin. With z = [1, x -
/// origin], the products z z' of a row are then the same for all components, and their moments are
/// these products times the matrix of responsibilities.
class JointMoments {
public:
    explicit JointMoments(const MixturePanel& panel)
        : panel_(panel),
          order_(1 + panel.means.columns()),
          width_(round_up(std::ssize(panel.central), lanes<double>)) {}

    /// Takes the memory, which many blocks never need. Call it before each sheet.
    void prepare() {
        if (sums_.data() != nullptr) return;
        const Index shares = sheet_rows * round_up(width_, tile_width);
        const Index sums = round_up(packed_size(order_), tile_rows) * width_;
        std::fill_n(r_.reserve(shares), shares, 0.0);
        std::fill_n(sums_.reserve(sums), sums, 0.0);
    }

    /// Takes a sheet's responsibilities for the component `central[at]`.
    void set_responsibilities(Index at, const double* r, Index rows) const {
        double* out = strip(at / tile_width * tile_width) + at % tile_width;
        for (Index i = 0; i < rows; ++i) out[i * tile_width] = r[i];
    }

    template <class T>
    void add(const Sheet<T>& sheet) const {
        const Index rows = sheet.length();
        const Scratch<double> z(order_ * sheet_stride);
        std::fill_n(z.data(), rows, 1.0);
        for (Index j = 1; j < order_; ++j) {
            for_each_vector<double>(rows, [x = sheet.column(j - 1), origin = panel_.origin[j - 1],
                                           out = &z[j * sheet_stride]](auto d, Index i) HWY_ATTR {
                store(hn::Sub(load(d, x + i), hn::Set(d, origin)), d, out + i);
            });
        }
        const Full<double> d;
        const Scratch<double> products(tile_rows * sheet_stride, 0);
        Index a = 0;
        Index b = 0;
        for (double* sums = sums_.data(); a < order_; sums += tile_rows * width_) {
            for (Index at = 0; at < tile_rows && a < order_; ++at) {
                const double* left = &z[a * sheet_stride];
                const double* right = &z[b * sheet_stride];
                double* out = &products[at * sheet_stride];
#pragma GCC unroll 4
                for (Index i = 0; i < rows; i += lanes<double>)
                    hn::Store(hn::Mul(hn::Load(d, left + i), hn::Load(d, right + i)), d, out + i);
                if (++b <= a) continue;
                ++a;
                b = 0;
            }
            prefetch(sums, tile_rows * width_);
            for (Index first = 0; first < width_; first += tile_width) {
                multiply_tile<double>({products.data(), sheet_stride, 1, strip(first), tile_width,
                                       sums + first, width_, rows, true},
                                      width_ - first);
            }
        }
    }

    /// Adds the moments of all sheets to those of `MixtureSums`, which are about each mean.
    void finish(const MixtureSums& kind, double* all) const {
        if (sums_.data() == nullptr) return;
        const Index p = order_ - 1;
        const Scratch<double> shift(p);
        const Scratch<double> about_origin(p);
        for (Index at = 0; at < std::ssize(panel_.central); ++at) {
            const Index c = panel_.central[at];
            double* own = all + MixtureSums::components + c * kind.component_size(p);
            double* second = own + 1 + p;
            const double weight = sums_[at];
            own[0] += weight;
            for (Index a = 0; a < p; ++a) {
                const double* sums = &sums_[packed_size(1 + a) * width_ + at];
                shift[a] = panel_.means(c, a) - panel_.origin[a];
                about_origin[a] = sums[0];
                const double first = sums[0] - weight * shift[a];
                own[1 + a] += first;
                for (Index b = 0; b <= a; ++b)
                    *second++ +=
                        sums[(1 + b) * width_] - shift[a] * about_origin[b] - first * shift[b];
            }
        }
    }

private:
    static constexpr Index tile_width = tile_columns<double>;

    /// The responsibilities of a tile's components, which begin at `first`, row after row.
    double* strip(Index first) const {
        return &r_[first * sheet_rows];
    }

    const MixturePanel& panel_;
    Index order_;
    Index width_;
    Scratch<double> r_;
    Scratch<double> sums_;  // for each entry of the packed z z', its sum in each component
};

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
