#include "methods/linear/likelihood.hpp"

#include <cmath>

#include "kernels/algebra/log_loss.hpp"
#include "kernels/algebra/projection.hpp"
#include "kernels/algebra/scatter.hpp"

namespace shoal::linear {
namespace {

/// The layout of a partial: these sums, the intercepts' gradients, the coefficients' gradients as a
/// padded terms-by-scores matrix, and for the Hessian the scatter moments of each pair of scores.
enum LikelihoodSum : std::uint8_t { log_loss_sum, missed_weight, first_gradient };

Index plain_sums(Index terms, Index scores) {
    return first_gradient + scores + kernels::product_rows(terms) * kernels::product_stride(scores);
}

/// Writes the pair p, 1 - p to `shares` for each of a row's scores. `odds` are those of each score
/// against the likeliest, `top`, and then those of the reference class. For the likeliest, 1 - p is
/// summed from the others, to avoid cancellation. Returns that class's loss.
double row_shares(std::span<const double> odds, Index count, Index top, double* shares) {
    double rest = 0;
    for (Index c = 0; c < std::ssize(odds); ++c) rest += c == top ? 0 : odds[c];
    const double scale = 1 / (1 + rest);
    for (Index c = 0; c < count; ++c) {
        shares[2 * c] = odds[c] * scale;
        shares[2 * c + 1] = 1 - shares[2 * c];
    }
    if (top < count) shares[2 * top + 1] = rest * scale;
    return std::log1p(rest);
}

}  // namespace

Likelihood::Likelihood(const Table& terms, std::vector<Index> score_of, Vector means, double ridge,
                       bool has_reference)
    : terms_(terms),
      score_of_(std::move(score_of)),
      scores_(1 + std::ranges::max(score_of_)),
      means_(std::move(means)),
      ridge_(ridge),
      has_reference_(has_reference) {}

Index Likelihood::partial_size(Index terms, Index scores, bool with_hessian) {
    return plain_sums(terms, scores) +
           (with_hessian ? kernels::packed_size(scores) * kernels::scatter_moments_size(terms) : 0);
}

/// Turns the rows' scores into their probabilities less the indicators of their classes. `shares`
/// and `losses` are for the whole block. See `row_shares` for the first.
void Likelihood::set_residuals(const Block& block, Range rows, double* scores, Index stride,
                               double* shares, double* losses) const {
    const Index classes = scores_ + (has_reference_ ? 1 : 0);
    const Scratch<double> odds(rows.size() * classes, 0);
    const Scratch<Index> tops(rows.size());
    const auto own_of = [&](Index i) { return score_of_[static_cast<Index>(block.target[i])]; };
    for (Index at = 0; at < rows.size(); ++at) {
        const std::span logs(&odds[at * classes], classes);
        std::copy_n(scores + at * stride, scores_, logs.begin());
        tops[at] = std::ranges::max_element(logs) - logs.begin();
        const double highest = logs[tops[at]];
        for (double& value : logs) value -= highest;
        const Index own = own_of(rows.begin + at);
        losses[rows.begin + at] = -logs[own < 0 ? classes - 1 : own];
    }
    kernels::exponentiate(odds.data(), rows.size() * classes);
    for (Index at = 0, i = rows.begin; i < rows.end; ++at, ++i, scores += stride) {
        double* pairs = shares + 2 * i * scores_;
        losses[i] += row_shares(std::span(&odds[at * classes], classes), scores_, tops[at], pairs);
        for (Index c = 0; c < scores_; ++c) scores[c] = pairs[2 * c];
        if (const Index own = own_of(i); own >= 0) scores[own] = -pairs[2 * own + 1];
    }
}

/// The same for two classes, in SIMD lanes. The Hessian needs only the product of a row's shares,
/// so their order does not matter.
void Likelihood::set_binary_residuals(const Block& block, Range rows, double* scores,
                                      double* shares, double* losses) const {
    const Scratch<double> classes(rows.size());
    for (Index i = 0; i < rows.size(); ++i)
        classes[i] =
            static_cast<double>(1 + score_of_[static_cast<Index>(block.target[rows.begin + i])]);
    kernels::binary_residuals(classes.data(), scores, rows.size(), scores, losses + rows.begin);
    for (Index i = rows.begin; i < rows.end; ++i, ++scores) {
        shares[2 * i] = std::abs(*scores);
        shares[2 * i + 1] = 1 - shares[2 * i];
        *scores = -*scores;
    }
}

/// The Hessian's block for the scores c and d has the row weights p_c (1 - p_c), or else -p_c p_d.
void Likelihood::add_scatters(const Block& block, const Thinning& thinning, const double* shares,
                              Partial scatters) const {
    const Index size = kernels::scatter_moments_size(terms_.columns());
    const Scratch<std::int32_t> drawn(block.rows());
    const Index n = thinning.list(block, drawn.data());
    // A sample's Hessian is rough anyway, so it is summed in the table's precision.
    const Index p = terms_.columns();
    const Precision precision =
        thinning.stride > 1 ? block.features.precision() : Precision::float64;
    const Scratch<double> rows(n * p);
    for (Index at = 0; at < n; ++at) {
        if (precision == Precision::float64) {
            block.features.copy_row(drawn[at], &rows[at * p]);
        } else {
            std::ranges::copy(block.features.slice(drawn[at], 1).bytes(),
                              reinterpret_cast<std::byte*>(rows.data()) + 4 * at * p);
        }
    }
    const Scratch<double> weights(n);
    for (Index c = 0; c < scores_; ++c) {
        for (Index d = 0; d <= c; ++d) {
            for (Index at = 0; at < n; ++at) {
                const double* own = shares + 2 * drawn[at] * scores_;
                weights[at] = static_cast<double>(thinning.stride) * block.weight(drawn[at]) *
                              own[2 * c] * own[2 * d + (c == d ? 1 : 0)];
            }
            kernels::add_to_scatter({rows.data(), precision, n, p}, weights.first(n),
                                    scatters.subspan((kernels::packed_size(c) + d) * size, size));
        }
    }
}

Likelihood::Derivatives Likelihood::at(const Vector& point, const Thinning& hessian_rows) const {
    const bool with_hessian = hessian_rows.stride > 0;
    const Index p = terms_.columns();
    const Index plain = plain_sums(p, scores_);
    Matrix slopes(p, scores_);
    for (Index c = 0; c < scores_; ++c) {
        for (Index j = 0; j < p; ++j) slopes(j, c) = point[c * (1 + p) + 1 + j];
    }
    const kernels::AffineMap map(slopes, means_);

    const auto accumulate = [&](const Block& block, Partial sums) {
        const Scratch<double> all_shares(2 * block.rows() * scores_);
        const Scratch<double> losses(block.rows());
        const auto to_residuals = [&](Range rows, double* scores, Index stride) {
            for (Index i = 0; i < rows.size(); ++i) {
                for (Index c = 0; c < scores_; ++c) scores[i * stride + c] += point[c * (1 + p)];
            }
            if (scores_ == 1 && has_reference_) {
                set_binary_residuals(block, rows, scores, all_shares.data(), losses.data());
            } else {
                set_residuals(block, rows, scores, stride, all_shares.data(), losses.data());
            }
            for (Index i = rows.begin; i < rows.end; ++i, scores += stride) {
                const double weight = block.weight(i);
                sums[log_loss_sum] += weight * losses[i];
                sums[missed_weight] += losses[i] < 0.69 ? 0 : weight;  // just under ln 2
                for (Index c = 0; c < scores_; ++c) sums[first_gradient + c] += scores[c] *= weight;
            }
        };
        kernels::add_reweighed_product(map, block.features, to_residuals,
                                       &sums[first_gradient + scores_]);
        if (with_hessian) add_scatters(block, hessian_rows, all_shares.data(), sums.subspan(plain));
    };
    const auto merge = [&, size = kernels::scatter_moments_size(p)](Partial sums,
                                                                    std::span<const double> more) {
        add_partials(sums.first(plain), more);
        for (Index at = plain; at < std::ssize(sums); at += size)
            kernels::merge_scatter(p, sums.subspan(at, size), more.subspan(at, size));
    };
    const Vector sums =
        reduce_to_root(terms_, partial_size(p, scores_, with_hessian), accumulate, merge);
    return sums.empty() ? Derivatives() : assemble(sums, point, with_hessian);
}

void Likelihood::fill_hessian(std::span<const double> scatters, Matrix& hessian) const {
    const Index p = terms_.columns();
    for (Index c = 0; c < scores_; ++c) {
        for (Index d = 0; d <= c; ++d) {
            const double* moments =
                &scatters[(kernels::packed_size(c) + d) * kernels::scatter_moments_size(p)];
            const auto offset = [&](Index a) { return a == 0 ? 1 : moments[a] - means_[a - 1]; };
            for (Index a = 0; a <= p; ++a) {
                for (Index b = 0; b <= p; ++b) {
                    const double within =
                        a == 0 || b == 0
                            ? 0
                            : moments[1 + p + kernels::packed_size(std::max(a, b) - 1) +
                                      std::min(a, b) - 1];
                    hessian(c * (1 + p) + a, d * (1 + p) + b) =
                        hessian(d * (1 + p) + b, c * (1 + p) + a) =
                            (c == d ? 1 : -1) * (within + moments[0] * offset(a) * offset(b));
                }
            }
        }
    }
}

Likelihood::Derivatives Likelihood::assemble(const Vector& sums, const Vector& point,
                                             bool with_hessian) const {
    const Index p = terms_.columns();
    Derivatives found{sums[log_loss_sum], 2 * sums[log_loss_sum], sums[missed_weight],
                      Vector(parameters())};
    if (with_hessian) {
        found.hessian = Matrix(parameters(), parameters());
        fill_hessian(std::span(sums).subspan(plain_sums(p, scores_)), found.hessian);
    }
    // With no reference class, a shift of all scores changes nothing. A penalty on their sum fixes
    // it at 0.
    double shift = 0;
    for (Index c = 0; c < scores_ && !has_reference_; ++c) shift += point[c * (1 + p)];
    const double stiffness =
        has_reference_ ? 0 : static_cast<double>(terms_.rows()) / static_cast<double>(4 * scores_);
    found.value += stiffness * shift * shift / 2;
    for (Index c = 0; c < scores_; ++c) {
        const Index first = c * (1 + p);
        found.gradient[first] = sums[first_gradient + c] + stiffness * shift;
        for (Index d = 0; d < scores_ && with_hessian; ++d)
            found.hessian(first, d * (1 + p)) += stiffness;
        for (Index j = 0; j < p; ++j) {
            const Index at = first + 1 + j;
            found.value += ridge_ * point[at] * point[at] / 2;
            found.gradient[at] =
                sums[first_gradient + scores_ + j * kernels::product_stride(scores_) + c] +
                ridge_ * point[at];
            if (with_hessian) found.hessian(at, at) += ridge_;
        }
    }
    return found;
}

}  // namespace shoal::linear
