#include "methods/gmm/mixture_model.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "algebra/dense.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/scatter.hpp"

namespace shoal {
namespace gmm {
namespace {

enum DensityTerm : std::uint8_t { log_volume, is_fit_for_float, first_of_whitener };

Shape stored_shape(Covariance covariance, Index k, Index p) {
    const std::vector<Shape> shapes{{k, p, p}, {p, p}, {k, p}, {k}};
    return shapes[static_cast<std::size_t>(covariance)];
}

/// Whether the whitener W is within float's range, and does not magnify the rounding error of a
/// typical x - mean too much.
bool suits_float(const Mixture& mixture, Index row, const Matrix& whitener) {
    for (Index i = 0; i < whitener.rows(); ++i) {
        double magnification = 0;
        for (Index j = 0; j < whitener.columns(); ++j) {
            const double deviation = std::sqrt(mixture.variance(row, j));
            if (deviation < 1e-25 || deviation > 1e25) return false;
            magnification += std::pow(whitener(i, j) * deviation, 2);
        }
        if (!mixture.is_diagonal() && magnification > 1e6) return false;
    }
    return true;
}

}  // namespace

OptionList::Words covariance_names() {
    return {"full", "tied", "diag", "spherical"};
}

std::optional<Matrix> covariance_root(const Mixture& mixture, Index row) {
    const Index p = mixture.means.columns();
    if (!mixture.is_diagonal()) {
        const auto entries = mixture.covariances.row(row);
        return cholesky(Matrix(p, p, {entries.begin(), entries.end()}));
    }
    Matrix root(1, p);
    for (Index j = 0; j < p; ++j) {
        if (!(mixture.variance(row, j) > 0)) return std::nullopt;
        root(0, j) = std::sqrt(mixture.variance(row, j));
    }
    return root;
}

std::vector<Matrix> covariance_roots(const Mixture& mixture) {
    std::vector<Matrix> roots;
    for (Index row = 0; row < mixture.covariances.rows(); ++row) {
        roots.push_back(covariance_root(mixture, row).value());
    }
    return roots;
}

Vector density_terms(const Mixture& mixture, Index row, const Matrix& root) {
    const Index p = mixture.means.columns();
    const bool diagonal = mixture.is_diagonal();
    Matrix whitener = diagonal ? root : inverse_of_lower(root);
    Vector terms(first_of_whitener);
    terms[log_volume] = static_cast<double>(p) / 2 * std::log(2 * std::numbers::pi);
    for (Index i = 0; i < p; ++i) {
        terms[log_volume] += std::log(root(diagonal ? 0 : i, i));
        if (diagonal) {
            terms.push_back(whitener(0, i) = 1 / whitener(0, i));
        } else {
            terms.insert(terms.end(), whitener.row(i).begin(), whitener.row(i).begin() + i + 1);
        }
    }
    terms[is_fit_for_float] = suits_float(mixture, row, whitener) ? 1 : 0;
    return terms;
}

Matrix share_covariances(const Team& team, const Mixture& mixture,
                         const std::function<Vector(Index row)>& work) {
    const Index rows = mixture.covariances.rows();
    const Range mine = team.communicator().share_of(rows);
    std::vector<Vector> made(mine.size());
    team.communicator().agree_on(
        team.for_each(mine, [&](Index row) { made[row - mine.begin] = work(row); }));
    Vector values;
    for (const Vector& row : made) values.insert(values.end(), row.begin(), row.end());
    values = team.communicator().concatenate_values(values);
    const Index length = std::ssize(values) / rows;
    return {rows, length, std::move(values)};
}

kernels::Gaussians gaussians_of(const Mixture& mixture) {
    Matrix terms;
    for (Index row = 0; row < mixture.covariances.rows(); ++row)
        terms.append_row(density_terms(mixture, row, covariance_root(mixture, row).value()));
    return gaussians_of(mixture, terms);
}

kernels::Gaussians gaussians_of(const Team& team, const Mixture& mixture) {
    return gaussians_of(mixture, share_covariances(team, mixture, [&](Index row) {
                            return density_terms(mixture, row,
                                                 covariance_root(mixture, row).value());
                        }));
}

kernels::Gaussians gaussians_of(const Mixture& mixture, const Matrix& terms, Index first) {
    kernels::Gaussians gaussians{
        .means = mixture.means, .diagonal = mixture.is_diagonal(), .float_is_enough = true};
    Vector log_volumes;
    for (Index row = 0; row < terms.rows(); ++row) {
        const std::span<const double> own = terms.row(row).subspan(first);
        gaussians.whiteners.append_row(own.subspan(first_of_whitener));
        gaussians.float_is_enough = gaussians.float_is_enough && own[is_fit_for_float] != 0;
        log_volumes.push_back(own[log_volume]);
    }
    for (std::size_t c = 0; c < mixture.weights.size(); ++c) {
        // A component of weight 0 gets -infinity, and so no share of any row.
        gaussians.log_scales.push_back(std::log(mixture.weights[c]) -
                                       log_volumes[std::min(c, log_volumes.size() - 1)]);
    }
    return gaussians;
}

}  // namespace gmm

GaussianMixture::Model GaussianMixture::Model::zeros(Covariance covariance, Index k, Index p) {
    const Index rows = covariance == Covariance::tied ? 1 : k;
    const Index entries = element_count(gmm::stored_shape(covariance, 1, p));
    return {covariance, Vector(k), Matrix(k, p), Matrix(rows, entries)};
}

double GaussianMixture::Model::variance(Index component, Index column) const {
    const auto entries = covariances.row(covariance == Covariance::tied ? 0 : component);
    if (covariance == Covariance::spherical) return entries[0];
    return entries[covariance == Covariance::diagonal ? column : column * (means.columns() + 1)];
}

Index GaussianMixture::Model::free_parameters() const {
    const Index each =
        is_diagonal() ? covariances.columns() : kernels::packed_size(means.columns());
    return means.rows() - 1 + std::ssize(means.values()) + covariances.rows() * each;
}

void GaussianMixture::Model::serialize(Archive& archive) {
    const OptionList::Words names = gmm::covariance_names();
    std::string name = names[static_cast<std::size_t>(covariance)];
    archive("covariance_type", name);
    archive("weights", weights);
    archive("means", means);
    Array stored;
    if (!archive.loading()) {
        stored = Array(std::span<const double>(covariances.values()),
                       gmm::stored_shape(covariance, means.rows(), means.columns()));
    }
    archive("covariances", stored);
    if (!archive.loading()) return;

    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw input_error("'" + name + "' is no kind of covariance");
    covariance = static_cast<Covariance>(found - names.begin());
    if (means.empty() || stored.type() == Type::text ||
        stored.shape() != gmm::stored_shape(covariance, means.rows(), means.columns())) {
        throw input_error("'covariances' has the wrong type or shape");
    }
    const Index rows = covariance == Covariance::tied ? 1 : means.rows();
    covariances = Matrix(rows, stored.size() / rows, stored.to_vector<double>());
}

bool GaussianMixture::Model::fits(const Schema& schema) const {
    const Index columns = schema.width();
    if (means.columns() != columns || std::ssize(weights) != means.rows()) return false;
    if (!kernels::all_finite(means.view()) || !kernels::all_finite(covariances.view()))
        return false;
    for (Index row = 0; row < covariances.rows(); ++row) {
        if (!gmm::covariance_root(*this, row)) return false;
    }
    return std::ranges::min(weights) >= 0 &&
           std::abs(std::accumulate(weights.begin(), weights.end(), 0.0) - 1) < 1e-6;
}

}  // namespace shoal
