#include "algebra/block_lanczos.hpp"

#include <cmath>

#include "algebra/symmetric_eigen.hpp"
#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/scatter.hpp"

namespace shoal {
namespace {

constexpr Index blocks_kept = 3;

double sum_of_squares(const Matrix& a) {
    return kernels::dot(a.data(), a.data(), std::ssize(a.values()));
}

/// The residual at which an eigenpair is good enough. `values` are a block's worth of estimates.
double allowed_residual(BlockLanczos::Goal goal, const Vector& values, Index i) {
    const double value = std::max(values[i], 0.0);
    const double rounding = std::max(1e-13 * values.front(), 0x1p-500);
    if (goal == BlockLanczos::Goal::vectors) return std::max(1e-9 * value, rounding);
    // An eigenvalue is off by at most its residual, and by at most the square of that over the gap
    // to the eigenvalues that are not being followed.
    const double gap = std::max(value - values.back(), 0.0);
    return std::max({std::sqrt(1e-7 * value * gap), 1e-7 * value, rounding});
}

/// How to make a block orthonormal, from its Gram matrix (Stathopoulos and Wu's SVQB).
struct Normalization {
    Matrix weights;
    Vector noise;  // for each new vector, the length of a random one to add
    bool is_exact = true;

    void serialize(Archive& archive) {
        archive("weights", weights);
        archive("noise", noise);
        archive("is_exact", is_exact);
    }
};

/// `removed` is the squared size of what was last subtracted from the block. A direction that is
/// far shorter than that, or than the longest, is partly rounding, which stretching it magnifies.
Normalization normalization_of(const Matrix& gram, double removed) {
    const SymmetricEigen eigen(gram);
    const double size = std::max(eigen.values().front() + removed, 0x1p-900);
    Normalization result{eigen.vectors(gram.rows()), Vector(gram.rows())};
    for (Index i = 0; i < gram.rows(); ++i) {
        const double square = std::max(eigen.values()[i], 1e-14 * size);
        for (double& weight : result.weights.row(i)) weight /= std::sqrt(square);
        result.is_exact = result.is_exact && square > 1e-5 * size;
        // A direction can vanish altogether. Noise of the size of rounding grows into a new one.
        if (square > eigen.values()[i]) result.noise[i] = 1e-9;
    }
    return result;
}

}  // namespace

/// The best estimates within the basis.
struct BlockLanczos::Ritz {
    Vector values;
    Matrix weights;  // a row for each estimate, with the share of each vector of the basis
    double excess = 0;

    void serialize(Archive& archive) {
        archive("values", values);
        archive("weights", weights);
        archive("excess", excess);
    }
};

void BlockLanczos::State::serialize(Archive& archive) {
    archive("blocks", blocks);
    archive("projection", projection);
    archive("coupled_from", coupled_from);
    archive("values", values);
    archive("excess", excess);
}

BlockLanczos::BlockLanczos(Team& team, Index order, Index wanted, Goal goal, const Random& random)
    : ranks_(team.communicator()),
      wanted_(wanted),
      goal_(goal),
      random_(random),
      basis_(team, order, width(wanted)) {}

void BlockLanczos::start(const Matrix& guesses) {
    state_ = {};
    basis_.clear();
    Vector noise(basis_.width(), 1.0);
    if (guesses.empty()) {
        basis_.append();
    } else {
        Matrix block(basis_.order(), basis_.width());
        for (Index c = 0; c < std::min(guesses.rows(), basis_.width()); ++c) {
            noise[c] = 0;
            for (Index j = 0; j < block.rows(); ++j) block(j, c) = guesses(c, j);
        }
        basis_.append(block);
    }
    basis_.perturb_last(noise, random_);
    orthonormalize_last(basis_.subtract_and_measure({}, {0, 1}).weights, 0);
}

void BlockLanczos::orthonormalize_last(Matrix gram, double removed) {
    constexpr Index most_rounds = 8;  // three are enough for a block of zeros
    const Range last{basis_.blocks() - 1, basis_.blocks()};
    for (Index round = 1; round <= most_rounds; ++round) {
        const auto normal = ranks_.from_root([&] { return normalization_of(gram, removed); });
        basis_.recombine(last, normal.weights);
        if (normal.is_exact) return;
        basis_.perturb_last(normal.noise, random_.stream(last.begin).stream(round));
        const auto overlap = last.begin > 0 ? basis_.subtract_and_measure({}, {0, last.begin})
                                            : SpreadBasis::Combination();
        removed = sum_of_squares(overlap.weights);
        gram = basis_.subtract_and_measure(overlap, last).weights;
    }
    throw Error(Status::failed, "eigenvectors could not be kept orthogonal");
}

/// The estimates from the first `blocks` blocks. `gram` is that of the part of A times the last of
/// them that lies outside them. All residuals are combinations of that part.
BlockLanczos::Ritz BlockLanczos::estimate(Index blocks, const Matrix& gram) const {
    const Index width = basis_.width();
    const Index count = blocks + 1 == most_blocks ? blocks_kept * width : width;
    const SymmetricEigen eigen(state_.projection, blocks * width, count);
    Ritz ritz{eigen.values(), eigen.vectors(count)};
    const Vector followed(ritz.values.begin(), ritz.values.begin() + width);
    for (Index i = 0; i < wanted_ && !gram.empty(); ++i) {
        const double* last = ritz.weights.row(i).last(width).data();
        double square = 0;
        for (Index c = 0; c < width; ++c)
            square += last[c] * kernels::dot(gram.row(c).data(), last, width);
        ritz.excess = std::max(ritz.excess,
                               std::sqrt(std::abs(square)) / allowed_residual(goal_, followed, i));
    }
    return ritz;
}

/// Replaces the first `known` blocks by the `kept` blocks of the best estimates.
void BlockLanczos::restart(const Ritz& ritz, Index known, Index kept) {
    const Index count = kept * basis_.width();
    Matrix weights = ritz.weights;
    weights.keep_rows(count);
    basis_.recombine({0, known}, weights);
    state_.projection.assign(kernels::packed_size(count), 0.0);
    for (Index i = 0; i < count; ++i)
        state_.projection[kernels::packed_size(i) + i] = ritz.values[i];
    state_.coupled_from = 0;
}

void BlockLanczos::step(const Multiply& multiply) {
    const Index known = basis_.blocks();
    const Index width = basis_.width();
    basis_.append();
    multiply(basis_.block(known - 1), basis_.block(known));

    // The Lanczos recurrence, and then a second round against all blocks for its rounding errors.
    const auto near = basis_.subtract_and_measure({}, {state_.coupled_from, known});
    const auto far = basis_.subtract_and_measure(near, {0, known});
    const Matrix gram = basis_.subtract_and_measure(far, {known, known + 1}).weights;

    const Index first_near = state_.coupled_from * width;
    for (Index c = 0; c < width; ++c) {
        for (Index i = 0; i <= (known - 1) * width + c; ++i) {
            state_.projection.push_back(far.weights(i, c) +
                                        (i < first_near ? 0 : near.weights(i - first_near, c)));
        }
    }
    state_.coupled_from = known - 1;

    const Ritz ritz = ranks_.from_root([&] { return estimate(known, gram); });
    state_.values.assign(ritz.values.begin(), ritz.values.begin() + wanted_);
    state_.excess = ritz.excess;
    if (converged()) return restart(ritz, known, 1);  // which makes the last checkpoint small
    orthonormalize_last(gram, sum_of_squares(far.weights));
    if (basis_.blocks() == most_blocks) restart(ritz, known, blocks_kept);
}

Matrix BlockLanczos::finish() {
    const Index known = basis_.blocks() - 1;
    if (!converged()) restart(ranks_.from_root([&] { return estimate(known, {}); }), known, 1);
    Matrix vectors = transposed(basis_.gathered(basis_.block(0), Team::Receivers::all));
    vectors.keep_rows(wanted_);
    basis_.clear();
    return vectors;
}

BlockLanczos::State BlockLanczos::save() const {
    State state = state_;
    for (Index number = 0; number < basis_.blocks(); ++number)
        state.blocks.push_back(basis_.gathered(basis_.block(number), Team::Receivers::root));
    return state;
}

void BlockLanczos::restore(State state) {
    basis_.clear();
    for (const Matrix& block : state.blocks) basis_.append(block);
    state.blocks.clear();
    state_ = std::move(state);
}

}  // namespace shoal
