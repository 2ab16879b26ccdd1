#include "kernels/distance/neighbors.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "kernels/distance/distances.hpp"
#include "kernels/distance/length.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/neighbors.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

constexpr Index screened_rows = 16 * tile_rows;

void offer_measured(const PointPanel& panel, const Rows& rows, const double* limits,
                    const Offer& offer) {
    const Scratch<double> point(panel.columns() + 1);
    const Scratch<double> distances(panel.room());
    const Scratch<double> bounds(panel.room(), -1);
    const Scratch<std::int32_t> near(panel.room());
    std::copy_n(limits, panel.size(), bounds.data());
    for (Index row = 0; row < rows.rows(); ++row) {
        panel.prepare(rows, row, point.data());
        panel.distances(point.data(), {0, panel.room()}, distances.data());
        const Index count =
            list_where<double>(panel.room(), near.data(), [&](auto d, Index i) HWY_ATTR {
                return hn::Le(load(d, &distances[i]), load(d, &bounds[i]));
            });
        for (const Index query : near.first(count)) {
            offer(query, row, distances[query]);
            bounds[query] = limits[query];
        }
    }
}

/// Rules out pairs of a row and a query by one matrix product in float. Both are converted to
/// (factor x - origin) scale, after which their squared distance is at least (1 - margin)(|x|² +
/// |q|²) - 2 x·q. Only the pairs that this bound leaves get an exact distance.
class QueryScreen {
public:
    QueryScreen(const Metric& metric, const Rows& queries)
        : is_cosine_(metric.kind == Metric::Kind::cosine),
          p_(queries.columns()),
          width_(round_up(queries.rows(), line_length<float>)),
          margin_(static_cast<float>(p_ + 16) * 0x1p-23F),
          exact_(queries.rows(), p_),
          origin_(p_),
          minus_twice_(p_, queries.rows()),
          bounds_(width_, -HUGE_VALF),
          norms_(queries.rows()) {
        for (Index q = 0; q < queries.rows(); ++q) {
            queries.copy_row(q, exact_.row(q).data());
            const double factor = factor_of(exact_.row(q).data());
            for (Index j = 0; j < p_; ++j) exact_(q, j) *= factor;
            for (Index j = 0; j < p_ && !is_cosine_; ++j)
                origin_[j] += exact_(q, j) / static_cast<double>(queries.rows());
        }
        double extent = 0;
        for (Index q = 0; q < queries.rows(); ++q) {
            for (Index j = 0; j < p_; ++j)
                extent = std::max(extent, std::abs(exact_(q, j) - origin_[j]));
        }
        if (extent > 0) scale_ = std::ldexp(1.0, -std::clamp(std::ilogb(extent), -400, 400));
        const Scratch<float> narrow(p_);
        for (Index q = 0; q < queries.rows(); ++q) {
            norms_[q] = narrowed(exact_.row(q).data(), 1, narrow.data());
            for (Index j = 0; j < p_; ++j) minus_twice_(j, q) = -2 * narrow[j];
        }
    }

    template <class T>
    void search(const T* rows, Index count, const double* limits, const Offer& offer) {
        for (Index q = 0; q < exact_.rows(); ++q) set_limit(q, limits[q]);
        const Index stride = padded_stride<float>(p_);
        const Scratch<float> narrow(std::min(screened_rows, round_up(count, tile_rows)) * stride,
                                    0);
        const Scratch<float> products(screened_rows * width_);
        const Scratch<std::int32_t> near(width_);
        std::array<double, screened_rows> factors{};
        std::array<float, screened_rows> norms{};
        for (Index first = 0; first < count; first += screened_rows) {
            const Index batch = std::min(screened_rows, count - first);
            const T* x = rows + first * p_;
            for (Index i = 0; i < batch; ++i) {
                factors[i] = factor_of(x + i * p_);
                norms[i] = narrowed(x + i * p_, factors[i], &narrow[i * stride]);
            }
            multiply<float>({narrow.data(), stride, 1, minus_twice_.data(), minus_twice_.stride(),
                             products.data(), width_, p_, false},
                            batch, width_);
            for (Index i = 0; i < batch; ++i) {
                // An overflow gives NaN or a norm of minus infinity, and rules nothing out.
                const Index found =
                    list_where<float>(width_, near.data(), [&](auto d, Index q) HWY_ATTR {
                        return hn::Not(hn::Gt(
                            hn::Add(load(d, &products[i * width_ + q]), hn::Set(d, norms[i])),
                            load(d, &bounds_[q])));
                    });
                for (const Index q : near.first(found)) {
                    if (q >= exact_.rows()) break;
                    offer(q, first + i, distance(x + i * p_, factors[i], q));
                    set_limit(q, limits[q]);
                }
            }
        }
    }

private:
    /// For the cosine, the factor that scales a row to length √½. Otherwise 1.
    template <class T>
    double factor_of(const T* x) const {
        if (!is_cosine_) return 1;
        return inverse_length(std::span(x, p_), exact_squared_distance(x, origin_.data(), p_), 2);
    }

    /// Writes the row's float form to `out`, and returns (1 - margin) times its squared length.
    template <class T>
    float narrowed(const T* x, double factor, float* out) const {
        const double* origin = origin_.data();
        const double scale = scale_;
        for_each_vector<double>(p_, [=](auto d, Index j) HWY_ATTR {
            store(hn::Mul(hn::MulSub(load(d, x + j), hn::Set(d, factor), load(d, origin + j)),
                          hn::Set(d, scale)),
                  d, out + j);
        });
        const float norm = sum_over<float>(p_, [=](auto d, Index j, auto sum) HWY_ATTR {
            return hn::MulAdd(load(d, out + j), load(d, out + j), sum);
        });
        return norm < 0x1p100F ? (1 - margin_) * norm : -HUGE_VALF;
    }

    void set_limit(Index q, double limit) {
        const double scaled = limit * scale_ * scale_ * (1 + 0x1p-20) + 1e-30;
        bounds_[q] = scaled < 0x1p100 ? static_cast<float>(scaled - norms_[q]) : HUGE_VALF;
    }

    template <class T>
    double distance(const T* x, double factor, Index q) const {
        const double* query = exact_.row(q).data();
        if (!is_cosine_) return exact_squared_distance(x, query, p_);
        const double half_cosine = sum_over<double>(p_, [=](auto d, Index j, auto sum) HWY_ATTR {
            return hn::MulAdd(load(d, x + j), load(d, query + j), sum);
        });
        return std::max(0.0, 1 - 2 * factor * half_cosine);
    }

    bool is_cosine_;
    Index p_;
    Index width_;
    float margin_;
    Matrix exact_;
    Vector origin_;
    double scale_ = 1;
    Padded<float> minus_twice_;
    std::vector<float> bounds_;  // a pair is ruled out if norm + product exceeds this
    std::vector<float> norms_;
};

NeighborSearch measured_search_kernel(const Metric& metric, const Rows& queries) {
    const auto panel = std::make_shared<const PointPanel>(metric, queries);
    return [panel](const Rows& rows, const double* limits, const Offer& offer)
               HWY_ATTR { offer_measured(*panel, rows, limits, offer); };
}

NeighborSearch screened_search_kernel(const Metric& metric, const Rows& queries) {
    const auto screen = std::make_shared<QueryScreen>(metric, queries);
    return [screen](const Rows& rows, const double* limits, const Offer& offer) HWY_ATTR {
        rows.visit([&](const auto* x) HWY_ATTR { screen->search(x, rows.rows(), limits, offer); });
    };
}

}  // namespace
}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {
namespace {

bool is_screened(const Metric& metric, Index columns) {
    return metric.kind == Metric::Kind::cosine ||
           (metric.kind == Metric::Kind::euclidean && columns >= 8);
}

}  // namespace

HWY_EXPORT(measured_search_kernel);
HWY_EXPORT(screened_search_kernel);

Index queries_at_a_time(const Metric& metric, Index columns) {
    // A batch of queries should stay in the second-level cache.
    const Index fitting = (Index{800} << 10) / columns / (is_screened(metric, columns) ? 4 : 8);
    return std::clamp<Index>(fitting / 64 * 64, 64, 256);
}

NeighborSearch search_around(const Metric& metric, const Rows& queries) {
    if (is_screened(metric, queries.columns()))
        return HWY_DYNAMIC_DISPATCH(screened_search_kernel)(metric, queries);
    return HWY_DYNAMIC_DISPATCH(measured_search_kernel)(metric, queries);
}

}  // namespace shoal::kernels
#endif
