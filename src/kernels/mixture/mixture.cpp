#include "kernels/mixture/mixture.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mixture/mixture.cpp"
#include <hwy/foreach_target.h>

#include "kernels/algebra/gram-inl.hpp"
#include "kernels/mixture/expectation-inl.hpp"
#include "kernels/mixture/joint_moments-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// One component's part of the M step, for one sheet. All of it is in double.
struct Component {
    const double* mean;
    const double* r;  // for each row of the sheet
    Index p;
    bool full;
    double* first;   // sums of r d
    double* second;  // sums of r d d'
};

using Doubles = hn::Vec<Full<double>>;

/// Adds one block of the sum of r d d': the group of columns from `top` against the group from
/// `left`. `upper(a, i)` gives d for column `top + a`. `centred` holds d for the columns before
/// `top`.
template <bool OnDiagonal, class Upper>
HWY_INLINE void add_products(const Component& to, const double* centred, Index length, Index top,
                             Index left, Upper upper) {
    const Full<double> d;
    Doubles sums[column_group][column_group];
    Doubles firsts[column_group];
#pragma GCC unroll 16
    for (int at = 0; at < column_group * column_group; ++at)
        firsts[at / column_group] = sums[at / column_group][at % column_group] = hn::Zero(d);
    const double* r = to.r;
    for (Index i = 0; i < length; i += lanes<double>) {
        Doubles own[column_group];
#pragma GCC unroll 4
        for (int a = 0; a < column_group; ++a) {
            own[a] = upper(a, i);
            const Doubles weighted = hn::Mul(hn::Load(d, r + i), own[a]);
            if (OnDiagonal) firsts[a] = hn::Add(firsts[a], weighted);
#pragma GCC unroll 4
            for (int b = 0; b < column_group; ++b) {
                if (OnDiagonal && b > a) continue;
                const Doubles other =
                    OnDiagonal ? own[b] : hn::Load(d, centred + (left + b) * sheet_stride + i);
                sums[a][b] = hn::MulAdd(weighted, other, sums[a][b]);
            }
        }
    }
#pragma GCC unroll 16
    for (int at = 0; at < column_group * column_group; ++at) {
        const int a = at / column_group;
        const int b = at % column_group;
        if (top + a >= to.p || (OnDiagonal && b > a)) continue;
        to.second[packed_size(top + a) + left + b] += sum_of(d, sums[a][b]);
        if (OnDiagonal && b == a) to.first[top + a] += sum_of(d, firsts[a]);
    }
}

/// Adds a component's moments with a row in each SIMD lane: fastest for few columns, and when most
/// rows have a share in the component.
template <class T>
void add_full_by_columns(const Component& to, const Sheet<T>& sheet) {
    const Full<double> d;
    const Index width = round_up(to.p, column_group);
    const Scratch<double> centred(width * sheet_stride);
    for (Index top = 0; top < width; top += column_group) {
        double means[column_group] = {};
        std::copy(to.mean + top, to.mean + std::min(to.p, top + column_group), means);
        double* own = &centred[top * sheet_stride];
        // Centring the columns as they are first needed hides the stores behind multiplications.
        add_products<true>(to, centred.data(), sheet.length(), top, top,
                           [=, x = sheet.column(top)](int a, Index i) HWY_ATTR {
                               const Index at = a * sheet_stride + i;
                               const Doubles value = hn::Sub(load(d, x + at), hn::Set(d, means[a]));
                               hn::Store(value, d, own + at);
                               return value;
                           });
        for (Index left = 0; left < top; left += column_group) {
            add_products<false>(to, centred.data(), sheet.length(), top, left,
                                [=](int a, Index i)
                                    HWY_ATTR { return hn::Load(d, own + a * sheet_stride + i); });
        }
    }
}

template <class T>
void add_diagonal_by_columns(const Component& to, const Sheet<T>& sheet) {
    for (Index j = 0; j < to.p; ++j) {
        const auto difference = [x = sheet.column(j), mean = to.mean[j]](auto d, Index i)
                                    HWY_ATTR { return hn::Sub(load(d, x + i), hn::Set(d, mean)); };
        const double* r = to.r;
        to.first[j] += sum_over<double>(sheet.length(), [=](auto d, Index i, auto sum) HWY_ATTR {
            return hn::MulAdd(load(d, r + i), difference(d, i), sum);
        });
        to.second[j] += sum_over<double>(sheet.length(), [=](auto d, Index i, auto sum) HWY_ATTR {
            const auto value = difference(d, i);
            return hn::MulAdd(hn::Mul(load(d, r + i), value), value, sum);
        });
    }
}

/// Adds a component's moments with a column in each SIMD lane, and skips the rows that have no
/// share in the component.
template <class Input>
void add_by_rows(const Component& to, const Input* x, Index length) {
    std::int32_t members[sheet_rows];
    const Index count = list_where<double>(length, members, [&](auto d, Index i) HWY_ATTR {
        return hn::Gt(hn::Load(d, to.r + i), hn::Zero(d));
    });
    const Index p = to.p;
    const Panels<double> centred(to.full ? count : 0, p);
    for (Index at = 0; at < count; ++at) {
        const Index member = members[at];
        const double r = to.r[member];
        const auto difference = [r, row = x + member * p, mean = to.mean, first = to.first](
                                    auto d, Index j) HWY_ATTR {
            const auto value = hn::Sub(load(d, row + j), load(d, mean + j));
            store(hn::MulAdd(hn::Set(d, r), value, load(d, first + j)), d, first + j);
            return value;
        };
        if (to.full) {
            centred.set_row(at, [=, root = std::sqrt(r)](auto d, Index j) HWY_ATTR {
                return hn::Mul(difference(d, j), hn::Set(d, root));
            });
        } else {
            for_each_vector<double>(p, [=, second = to.second](auto d, Index j) HWY_ATTR {
                const auto value = difference(d, j);
                store(hn::MulAdd(hn::Mul(hn::Set(d, r), value), value, load(d, second + j)), d,
                      second + j);
            });
        }
    }
    if (to.full) centred.add_gram_matrix(to.second);
}

/// Adds the sum of r d d' over all components with one product in the place of one for each. With
/// e a row's sum of r d, it is the rows' sum of e x', less each component's sum of r d times its
/// mean. Rows and means are taken from the first mean, so their size costs no digits.
template <class T>
class PooledMoments {
public:
    PooledMoments(const Sheet<T>& sheet, const Matrix& means, double* second)
        : sheet_(sheet),
          means_(means),
          second_(second),
          residuals_(means.columns() * sheet_stride, 0) {}

    void add_component(const Component& to) const {
        const Scratch<double> from_origin(to.p);
        for (Index j = 0; j < to.p; ++j) {
            const double first = sum_over<double>(
                sheet_.length(),
                [r = to.r, x = sheet_.column(j), mean = to.mean[j],
                 e = &residuals_[j * sheet_stride]](auto d, Index i, auto sum) HWY_ATTR {
                    const auto term =
                        hn::Mul(load(d, r + i), hn::Sub(load(d, x + i), hn::Set(d, mean)));
                    store(hn::Add(load(d, e + i), term), d, e + i);
                    return hn::Add(sum, term);
                });
            to.first[j] += first;
            from_origin[j] = to.mean[j] - means_(0, j);
            for_each_vector<double>(j + 1, [=, out = second_ + packed_size(j),
                                            mean = from_origin.data()](auto d, Index b) HWY_ATTR {
                store(hn::NegMulAdd(hn::Set(d, first), load(d, mean + b), load(d, out + b)), d,
                      out + b);
            });
        }
    }

    void finish() const {
        HWY_ALIGN double centred[sheet_rows];
        for (Index b = 0; b < means_.columns(); ++b) {
            for_each_vector<double>(sheet_.length(), [&](auto d, Index i) HWY_ATTR {
                store(hn::Sub(load(d, sheet_.column(b) + i), hn::Set(d, means_(0, b))), d,
                      centred + i);
            });
            for (Index a = b; a < means_.columns(); ++a) {
                second_[packed_size(a) + b] += sum_over<double>(
                    sheet_.length(),
                    [&, e = &residuals_[a * sheet_stride]](auto d, Index i, auto sum)
                        HWY_ATTR { return hn::MulAdd(load(d, e + i), load(d, centred + i), sum); });
            }
        }
    }

private:
    const Sheet<T>& sheet_;
    const Matrix& means_;
    double* second_;
    Scratch<double> residuals_;  // e, by columns
};

/// Rough counts of the vector operations that each way of adding a sheet's moments takes.
struct Costs {
    Index p;
    bool full;
    Index rows;

    Index by_columns() const { return rows * (full ? p * (p + 12) * 3 / 4 : 6 * p) / 8; }
    Index by_rows(Index members) const {
        return rows / 2 + members * (30 + p + (full ? p * (p + 16) / 16 : 0));
    }
    /// Whether `JointMoments` is the cheapest for k components with so many members each.
    bool favor_joint(Index k, Index members) const {
        const Index joint = rows * (k + packed_size(1 + p) * (round_up(k, lanes<double>) + 4) / 8);
        return full && joint < k * std::min(by_columns(), by_rows(members));
    }
};

/// `joint` keeps its part of the sums until it is finished.
template <class T, class Input>
void add_sheet(const MixturePanel& panel, const MixtureSums& kind, Sheet<T>& sheet, const Input* x,
               Index rows, const double* weights, double* sums, JointMoments& joint) {
    // A share below this could not change the row's total.
    const Index shares = sheet.exponentiate(std::is_same_v<T, float> ? -18 : -37);
    HWY_ALIGN double scale[sheet_rows] = {};
    double soft = 0;
    double hard = 0;
    for (Index i = 0; i < rows; ++i) {
        const double weight = weights == nullptr ? 1 : weights[i];
        soft += weight * sheet.log_density(i);
        hard += weight * sheet.best_log_density(i);
        scale[i] = kind.hard ? weight : weight / sheet.total(i);
    }
    sums[MixtureSums::log_likelihood] += soft;
    sums[MixtureSums::hard_log_likelihood] += hard;
    if (kind.moments == MixtureSums::Moments::none) return;

    const Full<double> d;
    const Index p = panel.means.columns();
    HWY_ALIGN double r[sheet_rows];
    std::optional<PooledMoments<T>> pooled;
    if (kind.moments == MixtureSums::Moments::pooled)
        pooled.emplace(sheet, panel.means,
                       sums + kind.size(panel.means.rows(), p) - packed_size(p));
    const Costs costs{p, kind.moments == MixtureSums::Moments::full, rows};
    const bool is_joint =
        !kind.hard && costs.favor_joint(std::ssize(panel.central), shares / panel.means.rows());
    if (is_joint) joint.prepare();
    auto central = panel.central.begin();
    for (Index c = 0; c < panel.means.rows(); ++c) {
        Index members = 0;
        auto total = hn::Zero(d);
        for (Index i = 0; i < sheet.length(); i += lanes<double>) {
            const auto row_scale = hn::Load(d, scale + i);
            const auto value = kind.hard
                                   ? hn::IfThenElseZero(hn::Eq(load(d, sheet.labels() + i),
                                                               hn::Set(d, static_cast<double>(c))),
                                                        row_scale)
                                   : hn::Mul(load(d, sheet.shares(c) + i), row_scale);
            hn::Store(value, d, r + i);
            total = hn::Add(total, value);
            members += static_cast<Index>(hn::CountTrue(d, hn::Gt(value, hn::Zero(d))));
        }
        if (is_joint && central != panel.central.end() && *central == c) {
            joint.set_responsibilities(central++ - panel.central.begin(), r, sheet.length());
            continue;
        }
        if (members == 0) continue;
        double* own = sums + MixtureSums::components + c * kind.component_size(p);
        own[0] += sum_of(d, total);
        const Component to{panel.means.row(c).data(), r, p, costs.full, own + 1, own + 1 + p};
        if (pooled) {
            pooled->add_component(to);
        } else if (costs.by_rows(members) < costs.by_columns()) {
            add_by_rows(to, x, sheet.length());
        } else if (to.full) {
            add_full_by_columns(to, sheet);
        } else {
            add_diagonal_by_columns(to, sheet);
        }
    }
    if (pooled) pooled->finish();
    if (is_joint) joint.add(sheet);
}

}  // namespace

void add_mixture_sums_kernel(const MixturePanel& panel, const MixtureSums& kind, const Rows& rows,
                             std::span<const double> weights, double* sums) {
    JointMoments joint(panel);
    for_each_sheet(panel, rows, [&](auto& sheet, const auto* x, Index first, Index count) HWY_ATTR {
        add_sheet(panel, kind, sheet, x, count, weights.empty() ? nullptr : &weights[first], sums,
                  joint);
    });
    joint.finish(kind, sums);
}

void score_mixture_kernel(const MixturePanel& panel, const Rows& rows, std::int32_t* labels,
                          void* responsibilities, double* log_densities) {
    const Index k = panel.means.rows();
    for_each_sheet(panel, rows, [&](auto& sheet, const auto* x, Index first, Index count) HWY_ATTR {
        using Output = Pointee<decltype(x)>;
        for (Index i = 0; i < count; ++i)
            labels[first + i] = static_cast<std::int32_t>(sheet.labels()[i]);
        if (responsibilities == nullptr && log_densities == nullptr) return;
        sheet.exponentiate(std::is_same_v<Output, float> ? -80 : -700);
        for (Index i = 0; i < count; ++i) {
            if (log_densities != nullptr) log_densities[first + i] = sheet.log_density(i);
            if (responsibilities == nullptr) continue;
            Output* out = static_cast<Output*>(responsibilities) + (first + i) * k;
            const double scale = 1 / sheet.total(i);
            for (Index c = 0; c < k; ++c) out[c] = static_cast<Output>(sheet.shares(c)[i] * scale);
        }
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(add_mixture_sums_kernel);
HWY_EXPORT(score_mixture_kernel);

void add_mixture_sums(const MixturePanel& panel, const MixtureSums& kind, const Rows& rows,
                      std::span<const double> weights, double* sums) {
    HWY_DYNAMIC_DISPATCH(add_mixture_sums_kernel)(panel, kind, rows, weights, sums);
}

void score_mixture(const MixturePanel& panel, const Rows& rows, std::int32_t* labels,
                   void* responsibilities, double* log_densities) {
    HWY_DYNAMIC_DISPATCH(score_mixture_kernel)
    (panel, rows, labels, responsibilities, log_densities);
}

}  // namespace shoal::kernels
#endif
