// The E step of a Gaussian mixture.

#if defined(SHOAL_KERNELS_EXPECTATION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_EXPECTATION_INL
#undef SHOAL_KERNELS_EXPECTATION_INL
#else
#define SHOAL_KERNELS_EXPECTATION_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <limits>

#include "kernels/mixture/gaussians.hpp"
#include "kernels/simd/exp-inl.hpp"
#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

constexpr Index sheet_rows = 256;

/// The stride between the columns of a sheet. The padding spreads them over the cache's sets.
constexpr Index sheet_stride = sheet_rows + 16;

/// Up to `sheet_rows` rows and their responsibilities, stored by columns. With rows across the
/// lanes every lane works, whatever p and k are, and no sum goes across a vector.
template <class T>
class Sheet {
public:
    template <class Input>
    Sheet(const GaussianPanel<T>& panel, const Input* x, Index rows, Index p)
        : panel_(panel),
          length_(round_up(rows, group_rows)),
          columns_(panel.width * sheet_stride),
          shares_(panel.k * sheet_stride) {
        T* out = columns_.data();
        for (Index i = 0; i < length_; ++i) {
            if (i + 8 < rows) prefetch(x + (i + 8) * p, p);
            const Input* row = x + (i < rows ? i : 0) * p;
            for (Index j = 0; j < p; ++j) out[j * sheet_stride + i] = static_cast<T>(row[j]);
        }
        std::fill(out + p * sheet_stride, out + panel.width * sheet_stride, T{0});
    }

    /// The number of rows, padded with copies of the first to a whole number of vectors.
    Index length() const { return length_; }
    const T* column(Index j) const { return &columns_[j * sheet_stride]; }

    /// Finds each row's likeliest component. Returns false if a row is so far from all of them that
    /// `T` cannot tell their densities apart.
    bool find_likeliest() {
        const Scratch<T> centred(panel_.width * 4 * lanes<T>);
        // The loop order keeps the reused data in the first-level cache. For short rows that is a
        // group of rows, reused by every component. For long rows it is their differences from one
        // mean, so fewer rows are taken at a time.
        if (!panel_.whitened_means.empty()) {
            for (Index first = 0; first < length_; first += group_rows)
                tied_log_densities(first, centred.data());
        } else if (panel_.width <= 48) {
            all_log_densities<std::max(3, tile_vectors)>({0, panel_.k}, centred.data());
        } else {
            for (Index c = 0; c < panel_.k; ++c) all_log_densities<3>({c, c + 1}, centred.data());
        }
        const T top = *std::max_element(panel_.log_scales.begin(), panel_.log_scales.end());
        const T lowest = *std::min_element(best_, best_ + length_);
        return std::is_same_v<T, double> || top - lowest < static_cast<T>(1000 + panel_.width);
    }

    /// Replaces each log-density by its share: the density divided by the row's largest. Shares
    /// below e^`cutoff` become 0. Returns how many do not.
    Index exponentiate(T cutoff) {
        std::size_t kept = length_;
        std::fill_n(total_, length_, T{1});
        const Vec least = hn::Set(d, cutoff);
        HWY_ALIGN T gaps[sheet_rows];
        for (Index c = 0; c < panel_.k; ++c) {
            T* share = shares(c);
            // First list the vectors that need an exponential, to avoid an unpredictable branch. A
            // row's likeliest component needs none.
            Index listed[sheet_rows / lanes<T> + 1];
            Index found = 0;
            for (Index i = 0; i < length_; i += lanes<T>) {
                const auto is_best = hn::Eq(hn::Load(d, label_ + i), hn::Set(d, static_cast<T>(c)));
                const auto gap = hn::IfThenElse(
                    is_best, least, hn::Sub(hn::Load(d, share + i), hn::Load(d, best_ + i)));
                hn::Store(gap, d, gaps + i);
                hn::Store(hn::IfThenElseZero(is_best, hn::Set(d, T{1})), d, share + i);
                listed[found] = i;
                found += hn::AllFalse(d, hn::Gt(gap, least)) ? 0 : 1;
            }
            for (const Index i : std::span(listed, found)) {
                const auto gap = hn::Load(d, gaps + i);
                const auto value =
                    hn::IfThenElseZero(hn::Gt(gap, least), exp_of_negative(d, hn::Max(gap, least)));
                kept += hn::CountTrue(d, hn::Gt(gap, least));
                hn::Store(hn::Add(hn::Load(d, total_ + i), value), d, total_ + i);
                hn::Store(hn::Add(hn::Load(d, share + i), value), d, share + i);
            }
        }
        for (Index i = 0; i < length_; i += lanes<T>) {
            hn::Store(hn::Log(d, hn::Load(d, total_ + i)), d, log_total_ + i);
        }
        return static_cast<Index>(kept);
    }

    /// A row's responsibility is its share divided by its total.
    T* shares(Index component) const { return &shares_[component * sheet_stride]; }
    double total(Index row) const { return total_[row]; }

    const T* labels() const { return label_; }
    double best_log_density(Index row) const { return best_[row]; }
    double log_density(Index row) const { return double{best_[row]} + double{log_total_[row]}; }

private:
    using Vec = hn::Vec<Full<T>>;
    static constexpr Full<T> d{};
    static constexpr Index group_rows = tile_columns<T>;

    /// Adds the squares of `column_group` entries of W (x - mean), from entry `top` on. `centred`
    /// holds x - mean for the columns before `top`, and this call appends the next group, so that
    /// the stores overlap with the multiplications.
    template <int Vectors, class Difference>
    HWY_INLINE static void add_squares(const T*& factor, const T* offset, Difference difference,
                                       T* centred, Index top, Vec (&squares)[Vectors]) {
        Vec whitened[column_group][Vectors];
#pragma GCC unroll 16
        for (int at = 0; at < column_group * Vectors; ++at) {
            whitened[at / Vectors][at % Vectors] = hn::Set(d, offset[at / Vectors]);
        }
        const auto add_column = [&](int first_row, auto value_of) HWY_ATTR {
            Vec values[Vectors];
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) values[v] = value_of(v, centred + v * lanes<T>);
#pragma GCC unroll 16
            for (int at = first_row * Vectors; at < column_group * Vectors; ++at) {
                Vec& sum = whitened[at / Vectors][at % Vectors];
                sum = hn::MulAdd(hn::Set(d, factor[at / Vectors]), values[at % Vectors], sum);
            }
            factor += column_group;
            centred += Vectors * lanes<T>;
        };
        for (Index j = 0; j < top; ++j)
            add_column(0, [](int, const T* place) HWY_ATTR { return hn::Load(d, place); });
#pragma GCC unroll 4
        for (int j = 0; j < column_group; ++j) {  // skips the zeros above W's diagonal
            add_column(j, [=](int v, T* place) HWY_ATTR {
                const Vec value = difference(top + j, v);
                hn::Store(value, d, place);
                return value;
            });
        }
#pragma GCC unroll 16
        for (int at = 0; at < column_group * Vectors; ++at) {
            const Vec value = whitened[at / Vectors][at % Vectors];
            squares[at % Vectors] = hn::MulAdd(value, value, squares[at % Vectors]);
        }
    }

    template <int Vectors>
    HWY_INLINE void log_densities(Index c, Index first, T* centred) {
        const T* center = &panel_.centers[c * panel_.width];
        const T* offset = &panel_.offsets[c * panel_.width];
        const T* factor = panel_.factors_of(c);
        const T* x = column(0) + first;
        const Index width = panel_.width;
        const auto difference = [=](Index j, int v) HWY_ATTR {
            return hn::Sub(hn::Load(d, x + j * sheet_stride + v * lanes<T>), hn::Set(d, center[j]));
        };
        Vec squares[Vectors];
        for (Vec& sum : squares) sum = hn::Zero(d);
        if (panel_.diagonal) {
            for (Index j = 0; j < width; ++j) {
#pragma GCC unroll 4
                for (int v = 0; v < Vectors; ++v) {
                    const Vec value =
                        hn::MulAdd(difference(j, v), hn::Set(d, factor[j]), hn::Set(d, offset[j]));
                    squares[v] = hn::MulAdd(value, value, squares[v]);
                }
            }
        } else {
            for (Index top = 0; top < width; top += column_group) {
                add_squares(factor, offset + top, difference, centred, top, squares);
            }
        }
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) keep(c, first + v * lanes<T>, squares[v]);
    }

    /// For the rows from `first` on, in groups of `Vectors` vectors and then in a smaller one.
    template <int Vectors>
    HWY_NOINLINE void all_log_densities(Range components, T* centred, Index first = 0) {
        for (; first + Vectors * lanes<T> <= length_; first += Vectors * lanes<T>) {
            for (Index c = components.begin; c < components.end; ++c)
                log_densities<Vectors>(c, first, centred);
        }
        if constexpr (Vectors > 1) {
            if (first < length_) all_log_densities<Vectors - 1>(components, centred, first);
        }
    }

    /// Whitens a group of rows in `z`, and then measures plain distances to the whitened means.
    HWY_INLINE void tied_log_densities(Index first, T* z) {
        const Index width = panel_.width;
        const auto at = [=](Index j, int v) { return z + j * group_rows + v * lanes<T>; };
        for (Index j = 0; j < width; ++j) {
            for (int v = 0; v < tile_vectors; ++v)
                hn::Store(hn::Sub(hn::Load(d, column(j) + first + v * lanes<T>),
                                  hn::Set(d, panel_.centers[j])),
                          d, at(j, v));
        }
        // From the last rows of W up, since each needs only the columns up to its own.
        const T* end = panel_.factors.data() + panel_.factors.size();
        for (Index top = width - column_group; top >= 0; top -= column_group) {
            end -= (top + column_group) * column_group;
            Vec sums[column_group * tile_vectors];
            for (Vec& sum : sums) sum = hn::Zero(d);
            for (Index j = 0; j < top + column_group; ++j) {
#pragma GCC unroll 16
                for (int s = 0; s < column_group * tile_vectors; ++s)
                    sums[s] = hn::MulAdd(hn::Set(d, end[j * column_group + s / tile_vectors]),
                                         hn::Load(d, at(j, s % tile_vectors)), sums[s]);
            }
#pragma GCC unroll 16
            for (int s = 0; s < column_group * tile_vectors; ++s)
                hn::Store(sums[s], d, at(top + s / tile_vectors, s % tile_vectors));
        }
        for (Index c = 0; c < panel_.k; ++c) {
            const T* mean = &panel_.whitened_means[c * width];
            Vec squares[tile_vectors];
            for (Vec& sum : squares) sum = hn::Zero(d);
            for (Index j = 0; j < width; ++j) {
#pragma GCC unroll 4
                for (int v = 0; v < tile_vectors; ++v) {
                    const Vec difference = hn::Sub(hn::Load(d, at(j, v)), hn::Set(d, mean[j]));
                    squares[v] = hn::MulAdd(difference, difference, squares[v]);
                }
            }
#pragma GCC unroll 4
            for (int v = 0; v < tile_vectors; ++v) keep(c, first + v * lanes<T>, squares[v]);
        }
    }

    HWY_INLINE void keep(Index c, Index row, Vec squares) {
        // Clamp infinity, and NaN from infinity minus infinity, to a very large distance.
        const Vec far = hn::Set(d, std::numeric_limits<T>::max() * T{0x1p-64});
        const Vec value = hn::MulAdd(hn::IfThenElse(hn::Lt(squares, far), squares, far),
                                     hn::Set(d, T{-0.5}), hn::Set(d, panel_.log_scales[c]));
        hn::Store(value, d, shares(c) + row);
        const Vec best = c == 0 ? value : hn::Load(d, best_ + row);
        const Vec label = c == 0 ? hn::Zero(d) : hn::Load(d, label_ + row);
        hn::Store(hn::IfThenElse(hn::Gt(value, best), hn::Set(d, static_cast<T>(c)), label), d,
                  label_ + row);
        hn::Store(hn::Max(value, best), d, best_ + row);
    }

    HWY_ALIGN T best_[sheet_rows] = {};
    HWY_ALIGN T label_[sheet_rows] = {};
    HWY_ALIGN T total_[sheet_rows] = {};
    HWY_ALIGN T log_total_[sheet_rows] = {};
    const GaussianPanel<T>& panel_;
    Index length_;
    Scratch<T> columns_;
    Scratch<T> shares_;
};

/// Calls `use(sheet, x, first, count)` for each sheet of the rows, in float wherever that is
/// enough.
template <class Use>
HWY_INLINE void for_each_sheet(const MixturePanel& panel, const Rows& rows, Use use) {
    const Index p = rows.columns();
    rows.visit([&](const auto* all) HWY_ATTR {
        for (Index first = 0; first < rows.rows(); first += sheet_rows) {
            const Index count = std::min(sheet_rows, rows.rows() - first);
            const auto* x = all + first * p;
            const auto attempt = [&](const auto& gaussians) HWY_ATTR {
                Sheet sheet(gaussians, x, count, p);
                const bool sound = sheet.find_likeliest();
                if (sound) use(sheet, x, first, count);
                return sound;
            };
            if constexpr (std::is_same_v<Pointee<decltype(x)>, float>) {
                if (panel.quick && attempt(*panel.quick)) continue;
            }
            attempt(panel.exact);
        }
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
