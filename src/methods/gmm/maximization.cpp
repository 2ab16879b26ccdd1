#include "methods/gmm/maximization.hpp"

#include <cmath>
#include <numeric>

#include "kernels/algebra/columns.hpp"

namespace shoal::gmm {
namespace {

/// A component is empty if its total responsibility is below this fraction of one row's weight.
constexpr double least_rows = 1e-9;

/// Moves the sums of r d d' from a component's old mean to its new one. `sums` are its sums of r
/// and of r d. `second` is a packed triangle, or only its diagonal.
void recenter(std::span<const double> sums, Index p, bool full, Vector& second) {
    const auto first = sums.subspan(1, p);
    double* entry = second.data();
    for (Index i = 0; i < p; ++i) {
        const double step = first[i] / sums[0];
        for (Index j = full ? 0 : i; j <= i; ++j) *entry++ -= step * first[j];
    }
}

/// Starts an empty component as one half of the heaviest, split along its widest column.
void revive(Mixture& mixture, Index empty, const Vector& units) {
    const Index donor = std::ranges::max_element(mixture.weights) - mixture.weights.begin();
    Index widest = 0;
    for (Index j = 0; j < std::ssize(units); ++j) {
        if (mixture.variance(donor, j) / units[j] > mixture.variance(donor, widest) / units[widest])
            widest = j;
    }
    mixture.weights[empty] = mixture.weights[donor] /= 2;
    mixture.means.set_row(empty, mixture.means.row(donor));
    const Index row = mixture.covariance == Covariance::tied ? 0 : donor;
    if (mixture.covariance != Covariance::tied)
        mixture.covariances.set_row(empty, mixture.covariances.row(row));

    // Move the halves apart along the regression of the other columns on the widest, so that both
    // stay where the rows are.
    const Index p = mixture.means.columns();
    const double variance = mixture.variance(donor, widest);
    for (Index j = 0; j < p && variance > 0; ++j) {
        double covariance = j == widest ? variance : 0;
        if (!mixture.is_diagonal()) covariance = mixture.covariances(row, widest * p + j);
        const double step = 0.5 * covariance / std::sqrt(variance);
        mixture.means(donor, j) -= step;
        mixture.means(empty, j) += step;
    }
}

}  // namespace

void Estimate::serialize(Archive& archive) {
    archive("mixture", mixture);
    archive("gaussians", gaussians);
    archive("collapsed", collapsed);
    archive("revivals", revivals);
}

Maximizer::Maximizer(const Table& table, const ColumnMoments& columns, Covariance covariance,
                     const GaussianMixture::Options& options)
    : team_(table.team()),
      columns_(columns),
      covariance_(covariance),
      reg_(options.reg),
      ridge_(options.ridge),
      row_weight_(std::min(1.0, columns.weight / static_cast<double>(table.rows()))) {
    for (const double squares : columns.squares) variances_.push_back(squares / columns.weight);
    if (covariance == Covariance::spherical) {
        const double sum = std::accumulate(variances_.begin(), variances_.end(), 0.0);
        std::ranges::fill(variances_, sum / static_cast<double>(variances_.size()));
    }
    for (const double variance : variances_) units_.push_back(variance > 0 ? variance : 1);
}

void Maximizer::add_to_diagonal(Mixture& mixture, Index row,
                                const std::function<double(Index)>& amount) const {
    const Index p = std::ssize(units_);
    for (Index j = 0; j < (covariance_ == Covariance::spherical ? 1 : p); ++j) {
        mixture.covariances(row, mixture.is_diagonal() ? j : j * (p + 1)) += amount(j);
    }
}

/// Regularises one covariance and returns its Cholesky factor. If rounding leaves it singular, adds
/// growing jitter to the diagonal and sets `was_singular`.
Matrix Maximizer::regularized_root(Mixture& mixture, Index row, bool& was_singular) const {
    add_to_diagonal(mixture, row, [&](Index j) { return reg_ * units_[j] + ridge_; });
    double jitter = 1e-15;
    for (int attempt = 0; attempt < 8; ++attempt) {
        if (auto root = covariance_root(mixture, row)) return std::move(*root);
        was_singular = true;
        jitter *= 100;
        add_to_diagonal(mixture, row,
                        [&](Index j) { return jitter * (units_[j] + mixture.variance(row, j)); });
    }
    throw input_error("the values are so large that their covariances overflow. Rescale them");
}

Estimate Maximizer::around(const Matrix& means) const {
    const auto of_shape = [&](Covariance shape) {
        Mixture mixture = Mixture::zeros(shape, means.rows(), means.columns());
        mixture.means = means;
        std::ranges::fill(mixture.weights, 1 / static_cast<double>(means.rows()));
        for (Index row = 0; row < mixture.covariances.rows(); ++row) {
            add_to_diagonal(mixture, row, [&](Index j) {
                return variances_[j] > 0 ? variances_[j] : std::max(reg_, 1e-13);
            });
        }
        return mixture;
    };
    // The covariances are diagonal, whatever shape they are to take, and such densities cost less.
    const Mixture mixture = of_shape(covariance_);
    return {mixture,
            gaussians_of(team_, mixture.is_diagonal() ? mixture : of_shape(Covariance::diagonal))};
}

/// `second` is as `recenter` leaves it.
void Maximizer::set_covariance(Mixture& mixture, Index row, const Vector& second,
                               double weight) const {
    const Index p = std::ssize(units_);
    const bool full = !mixture.is_diagonal();
    const auto out = mixture.covariances.row(row);
    const double* entry = second.data();
    for (Index i = 0; i < p; ++i) {
        for (Index j = full ? 0 : i; j <= i; ++j, ++entry) {
            // A constant column gets no scatter. Its variance is only the tiny regularisation,
            // against which rounding error would look like data.
            if (columns_.squares[i] == 0 || columns_.squares[j] == 0) continue;
            const double value = (i == j ? std::max(0.0, *entry) : *entry) / weight;
            if (covariance_ == Covariance::spherical) {
                out[0] += value / static_cast<double>(p);
            } else if (full) {
                out[i * p + j] = out[j * p + i] = value;
            } else {
                out[i] = value;
            }
        }
    }
}

Index Maximizer::count_flat_directions(const Mixture& mixture, const Matrix& root) const {
    Index flat = 0;
    for (Index j = 0; j < std::ssize(units_); ++j) {
        if (variances_[j] == 0) continue;
        const double unexplained = std::pow(root(mixture.is_diagonal() ? 0 : j, j), 2);
        const double floor = std::min(reg_, 1e-6) + 1e-14;
        flat += unexplained <= 4 * floor * units_[j] ? 1 : 0;
    }
    return flat;
}

/// Flat directions, which have almost no variance, do not prove a collapse: a sound component has
/// them if columns are collinear or constant within its cluster. A component has collapsed if all
/// its directions are flat, or if it has too few rows to estimate its own covariance.
bool Maximizer::is_collapsed(const Mixture& mixture, Index component, Index flat) const {
    const Index varying = std::ssize(variances_) - std::ranges::count(variances_, 0.0);
    const double rows = mixture.weights[component] * columns_.weight / row_weight_;
    if (covariance_ == Covariance::tied) return varying > 0 && flat == varying;
    const double needed = mixture.is_diagonal() ? 1.5 : static_cast<double>(varying) + 0.5;
    return varying > 0 && (flat == varying || rows < needed);
}

/// Regularises the covariances, and finds the densities and the components that have collapsed.
void Maximizer::factorize(Estimate& estimate) const {
    // The layout of what is shared for each covariance: two findings, the regularised diagonal, and
    // then its `density_terms`.
    enum Finding : std::uint8_t { is_singular, flat_directions, diagonal };
    Mixture& mixture = estimate.mixture;
    const Index p = mixture.means.columns();
    const Index variances = covariance_ == Covariance::spherical ? 1 : p;
    const Matrix found = share_covariances(team_, mixture, [&](Index row) {
        bool was_singular = false;
        const Matrix root = regularized_root(mixture, row, was_singular);
        Vector findings{was_singular ? 1.0 : 0.0,
                        static_cast<double>(count_flat_directions(mixture, root))};
        for (Index j = 0; j < variances; ++j) findings.push_back(mixture.variance(row, j));
        std::ranges::copy(density_terms(mixture, row, root), std::back_inserter(findings));
        return findings;
    });

    for (Index row = 0; row < found.rows(); ++row) {
        for (Index j = 0; j < variances; ++j)
            mixture.covariances(row, mixture.is_diagonal() ? j : j * (p + 1)) =
                found(row, diagonal + j);
    }
    for (Index c = 0; c < mixture.means.rows(); ++c) {
        const Index row = covariance_ == Covariance::tied ? 0 : c;
        if (mixture.weights[c] == 0 || found(row, is_singular) != 0 ||
            is_collapsed(mixture, c, static_cast<Index>(found(row, flat_directions))))
            estimate.collapsed.push_back(c);
    }
    estimate.gaussians = gaussians_of(mixture, found, diagonal + variances);
}

Estimate Maximizer::next(const Estimate& previous, const kernels::MixtureSums& kind,
                         std::span<const double> sums) const {
    const Matrix& anchors = previous.gaussians.means;
    const Index k = anchors.rows();
    const Index p = anchors.columns();
    Estimate estimate{.mixture = Mixture::zeros(covariance_, k, p), .revivals = previous.revivals};
    Mixture& mixture = estimate.mixture;
    mixture.means = anchors;

    const bool tied = covariance_ == Covariance::tied;
    Vector second(sums.end() - (tied ? kernels::packed_size(p) : 0), sums.end());
    std::vector<Index> empty;
    for (Index c = 0; c < k; ++c) {
        const auto own = sums.subspan(kernels::MixtureSums::components + c * kind.component_size(p),
                                      kind.component_size(p));
        if (!(own[0] > least_rows * row_weight_)) {
            empty.push_back(c);
            continue;
        }
        mixture.weights[c] = own[0];
        for (Index j = 0; j < p; ++j) {
            mixture.means(c, j) =
                columns_.squares[j] > 0 ? anchors(c, j) + own[1 + j] / own[0] : columns_.mean[j];
        }
        if (!tied) second.assign(own.begin() + 1 + p, own.end());
        recenter(own, p, !mixture.is_diagonal(), second);
        if (!tied) set_covariance(mixture, c, second, own[0]);
    }
    if (tied) set_covariance(mixture, 0, second, columns_.weight);
    const double total = std::accumulate(mixture.weights.begin(), mixture.weights.end(), 0.0);
    for (double& weight : mixture.weights) weight /= total;

    // Revivals are limited, so a component that keeps emptying is left empty and reported.
    for (const Index c : empty) {
        if (estimate.revivals >= 2 * k) break;
        revive(mixture, c, units_);
        ++estimate.revivals;
    }

    factorize(estimate);
    return estimate;
}

}  // namespace shoal::gmm
