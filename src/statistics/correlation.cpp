#include "statistics/correlation.hpp"

#include <cmath>
#include <limits>

#include "kernels/algebra/scatter.hpp"

namespace shoal {
namespace {

/// Widens rows so that one scatter matrix has every sum that pairwise deletion needs. A wide row
/// holds z, the standardised values with 0 for a missing one. If any value is missing, it also
/// holds z², and a presence indicator for each column that has missing values.
class WidenedRows {
public:
    WidenedRows(const Vector& mean, const Vector& deviation, const std::vector<Index>& missing)
        : mean_(mean), deviation_(deviation) {
        for (Index j = 0; j < std::ssize(mean); ++j) {
            if (deviation[j] > 0 && std::isfinite(deviation[j])) columns_.push_back(j);
        }
        width_ = count();
        for (const Index j : columns_) {
            if (missing[j] > 0) width_ = std::max(width_, 2 * count());
            presence_.push_back(missing[j] > 0 ? width_++ : -1);
        }
    }

    Index count() const { return std::ssize(columns_); }
    Index column(Index a) const { return columns_[a]; }
    Index width() const { return width_; }

    /// The position of column a's presence indicator, or -1 if that column is never missing.
    Index presence(Index a) const { return presence_[a]; }

    void widen(const Block& block, double* out) const {
        for (Index i = 0; i < block.rows(); ++i, out += width_) {
            for (Index a = 0; a < count(); ++a) {
                const double z =
                    (block.features(i, columns_[a]) - mean_[columns_[a]]) / deviation_[columns_[a]];
                out[a] = std::isnan(z) ? 0 : z;
                if (width_ > count()) out[count() + a] = out[a] * out[a];
                if (presence_[a] >= 0) out[presence_[a]] = std::isnan(z) ? 0 : 1;
            }
        }
    }

private:
    const Vector& mean_;
    const Vector& deviation_;
    std::vector<Index> columns_;
    std::vector<Index> presence_;
    Index width_ = 0;
};

double correlation_of(const WidenedRows& rows, const Vector& moments, Index a, Index b) {
    // The mean over all rows of the product of two widened columns, where -1 stands for all ones.
    const auto mean_product = [&](Index u, Index v) {
        const double means = (u < 0 ? 1 : moments[1 + u]) * (v < 0 ? 1 : moments[1 + v]);
        if (u < 0 || v < 0) return means;
        return means +
               moments[1 + rows.width() + kernels::packed_size(std::max(u, v)) + std::min(u, v)] /
                   moments[0];
    };
    const double share = mean_product(rows.presence(a), rows.presence(b));
    const auto sum = [&](Index own, Index other) {
        return mean_product(own, rows.presence(other));
    };
    const auto spread = [&](Index own, Index other) {
        const double raw = rows.presence(other) < 0
                               ? mean_product(own, own)
                               : mean_product(rows.count() + own, rows.presence(other));
        const double centred = raw - sum(own, other) * sum(own, other) / share;
        return centred > 1e-11 * raw + 1e-15 ? centred : std::numeric_limits<double>::quiet_NaN();
    };
    if (!(share > 1e-14)) return std::numeric_limits<double>::quiet_NaN();
    const double joint = mean_product(a, b) - sum(a, b) * sum(b, a) / share;
    return a == b ? 1 : std::clamp(joint / std::sqrt(spread(a, b) * spread(b, a)), -1.0, 1.0);
}

}  // namespace

Matrix pairwise_correlation(const Table& table, const Vector& mean, const Vector& deviation,
                            const std::vector<Index>& missing) {
    const Index p = table.columns();
    Matrix correlation(p, p, Vector(p * p, std::numeric_limits<double>::quiet_NaN()));
    const WidenedRows rows(mean, deviation, missing);
    if (rows.count() == 0) return correlation;
    const Vector moments = reduce(
        table, kernels::scatter_moments_size(rows.width()),
        [&](const Block& block, Partial partial) {
            const Scratch<double> wide(block.rows() * rows.width());
            rows.widen(block, wide.data());
            kernels::add_to_scatter({wide.data(), block.rows(), rows.width()}, block.weights,
                                    partial);
        },
        [&](Partial partial, std::span<const double> more) {
            kernels::merge_scatter(rows.width(), partial, more);
        });
    for (Index a = 0; a < rows.count(); ++a) {
        for (Index b = 0; b <= a; ++b) {
            correlation(rows.column(a), rows.column(b)) =
                correlation(rows.column(b), rows.column(a)) = correlation_of(rows, moments, a, b);
        }
    }
    return correlation;
}

}  // namespace shoal
