#include "methods/gmm/maximization.hpp"

#include <cmath>
#include <numeric>

#include "kernels/algebra/columns.hpp"

namespace shoal::gmm {
namespace {

/// A component is empty if its total responsibility is below this fraction of one row's weight.
constexpr double least_rows = 1e-9;

/// The sum of r (x - mean)(x - mean)' about the new mean, from the sums about the old one: p by p,
/// or its diagonal as 1 by p.
Matrix central_scatter(std::span<const double> sums, Index p, bool full) {
    const auto first = sums.subspan(1, p);
    const auto second = sums.subspan(1 + p);
    Matrix scatter(full ? p : 1, p);
    for (Index i = 0; i < p; ++i) {
        for (Index j = 0; j < i && full; ++j) {
            scatter(i, j) = scatter(j, i) =
                second[kernels::packed_size(i) + j] - first[i] / sums[0] * first[j];
        }
        const double squares = second[full ? kernels::packed_size(i) + i : i];
        scatter(full ? i : 0, i) = std::max(0.0, squares - first[i] / sums[0] * first[i]);
    }
    return scatter;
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
                     double reg)
    : team_(table.team()),
      columns_(columns),
      covariance_(covariance),
      reg_(reg),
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
    add_to_diagonal(mixture, row, [&](Index j) { return reg_ * units_[j]; });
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
    Mixture mixture = Mixture::zeros(covariance_, means.rows(), means.columns());
    mixture.means = means;
    std::ranges::fill(mixture.weights, 1 / static_cast<double>(means.rows()));
    for (Index row = 0; row < mixture.covariances.rows(); ++row) {
        add_to_diagonal(mixture, row, [&](Index j) {
            return variances_[j] > 0 ? variances_[j] : std::max(reg_, 1e-13);
        });
    }
    return {mixture, gaussians_of(team_, mixture)};
}

void Maximizer::set_covariance(Mixture& mixture, Index component, const Matrix& scatter,
                               double weight) const {
    const auto entries = scatter.values();
    if (covariance_ == Covariance::spherical) {
        mixture.covariances(component, 0) = std::accumulate(entries.begin(), entries.end(), 0.0) /
                                            weight / static_cast<double>(entries.size());
        return;
    }
    const bool tied = covariance_ == Covariance::tied;
    const auto out = mixture.covariances.row(tied ? 0 : component);
    for (std::size_t at = 0; at < entries.size(); ++at)
        out[at] += entries[at] / (tied ? columns_.weight : weight);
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

    std::vector<Index> empty;
    for (Index c = 0; c < k; ++c) {
        const auto own = sums.subspan(kernels::MixtureSums::components + c * kind.component_size(p),
                                      kind.component_size(p));
        if (!(own[0] > least_rows * row_weight_)) {
            empty.push_back(c);
            continue;
        }
        Matrix scatter = central_scatter(own, p, !mixture.is_diagonal());
        mixture.weights[c] = own[0];
        for (Index j = 0; j < p; ++j) {
            mixture.means(c, j) += own[1 + j] / own[0];
            if (columns_.squares[j] > 0) continue;
            // A constant column gets its exact mean and no scatter. Its variance is only the tiny
            // regularisation, against which rounding error would look like data.
            mixture.means(c, j) = columns_.mean[j];
            for (Index i = 0; i < scatter.rows(); ++i) scatter(i, j) = 0;
            if (!mixture.is_diagonal()) std::ranges::fill(scatter.row(j), 0.0);
        }
        set_covariance(mixture, c, scatter, own[0]);
    }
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
