#pragma once

#include <cmath>

#include "algebra/spread_basis.hpp"

namespace shoal {

/// The leading eigenpairs of a positive semi-definite matrix A that is known only by its products,
/// by the block Lanczos method with full reorthogonalisation and thick restarts (Wu and Simon,
/// 2000). The ranks share the basis, and all calls but the simple questions are collective.
///
/// The entries of A should be scaled to about 1, and its order be at least `most_blocks` widths.
class BlockLanczos {
public:
    /// The basis, and the block that is being made.
    static constexpr Index most_blocks = 7;

    enum class Goal : std::uint8_t {
        /// Eigenvalues to 1e-7, which products in float can reach.
        values,
        /// Residuals of 1e-9 of their eigenvalues.
        vectors
    };

    BlockLanczos(Team& team, Index order, Index wanted, Goal goal, const Random& random);

    /// The vectors in a block. The spare ones keep convergence fast when the last wanted eigenvalue
    /// is close to the next, and fill whole cache lines.
    static Index width(Index wanted) { return round_up(wanted + 4 + wanted / 8, 16); }

    /// Starts from random vectors, with the rows of `guesses` in place of the first.
    void start(const Matrix& guesses = {});

    /// Writes this rank's entries of A times a block, given its entries of the block.
    using Multiply = std::function<void(const double* block, double* images)>;
    void step(const Multiply& multiply);

    const SpreadBasis& basis() const { return basis_; }
    bool converged() const { return state_.excess <= 1; }

    /// How many times larger than the goal the worst residual is.
    double excess() const { return state_.excess; }

    /// The estimates after at least one step, largest first.
    const Vector& values() const { return state_.values; }

    /// Ends the iteration, and returns the estimates of the eigenvectors as rows.
    Matrix finish();

    struct State {
        std::vector<Matrix> blocks;
        Vector projection;       ///< V'AV for all blocks V but the last, as a packed triangle
        Index coupled_from = 0;  ///< In exact arithmetic, earlier blocks have no part in the next
        Vector values;
        double excess = HUGE_VAL;

        void serialize(Archive& archive);
    };

    /// Only the root's has the blocks.
    State save() const;
    void restore(State state);

private:
    struct Ritz;

    Ritz estimate(Index blocks, const Matrix& gram) const;
    void orthonormalize_last(Matrix gram, double removed);
    void restart(const Ritz& ritz, Index known, Index kept);

    const Communicator& ranks_;
    Index wanted_;
    Goal goal_;
    Random random_;
    SpreadBasis basis_;
    State state_;  // without blocks
};

}  // namespace shoal
