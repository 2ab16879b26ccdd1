#pragma once

#include "shoal/core/buffer.hpp"
#include "shoal/core/random.hpp"
#include "shoal/parallel/team.hpp"

namespace shoal {

/// Long vectors in blocks of `width`, of whose entries each rank holds a share. A block is a
/// row-major matrix with a column for each vector. Sums over the entries go by fixed panels, so no
/// bit depends on the ranks.
class SpreadBasis {
public:
    /// `width` is a multiple of 8.
    SpreadBasis(Team& team, Index order, Index width);

    /// What one block takes on the fullest rank.
    static Index block_bytes(Index order, Index width, int ranks);

    Index order() const { return order_; }
    Index width() const { return width_; }
    Index blocks() const { return std::ssize(blocks_); }
    Range entries_of(int rank) const;
    Range my_entries() const { return entries_of(team_.communicator().rank()); }

    /// This rank's entries of a block.
    double* block(Index number) const { return blocks_[number].data(); }

    /// Appends a block of zeros, or one from all `order` rows of it.
    void append();
    void append(const Matrix& whole);
    void clear() { blocks_.clear(); }

    /// Where each rank's entries begin, and then their end, if an entry takes so many doubles.
    std::vector<Index> starts(Index doubles) const;

    /// Collective. All entries of a block, for the receivers, from each rank's own.
    Matrix gathered(const double* own, Team::Receivers receivers) const;

    /// Adds random vectors, of about the given lengths, to those of the last block.
    void perturb_last(const Vector& lengths, const Random& random) const;

    /// Some blocks, each with a square matrix of weights: those of block i are rows i * width on.
    struct Combination {
        Range blocks;
        Matrix weights;
    };

    /// Collective. Subtracts `known` from the last block, and returns the inner products of the
    /// given blocks with what is left. Doing both a panel at a time saves a trip through memory.
    Combination subtract_and_measure(const Combination& known, Range blocks) const;

    /// Replaces the given blocks by combinations of them. Each row of `weights` makes one vector.
    void recombine(Range blocks, const Matrix& weights);

private:
    Range panels_of(int rank) const;
    Range my_panels() const { return panels_of(team_.communicator().rank()); }
    double* panel(Index block, Index number) const;

    Team& team_;
    Index order_;
    Index width_;
    std::vector<Buffer<double>> blocks_;  // whole panels, with zeros past `order_`
};

}  // namespace shoal
