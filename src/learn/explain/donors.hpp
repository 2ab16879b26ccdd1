#pragma once

#include "learn/class_weights.hpp"
#include "shoal/core/random.hpp"

namespace shoal {

/// Draws the rows from which permutation importance takes a column's other values.
///
/// A true shuffle would need a whole column in memory, and would move all of it between the ranks.
/// So all ranks get a sample of fixed size, from which each row draws its value. The table's weight
/// is cut into equal runs, and one donor is picked at random from each. However the rows are
/// sorted, the sample thus covers them all, and in a small table without weights it is every row.
class Donors {
public:
    /// Collective. The table must outlive this object.
    explicit Donors(const Table& table);

    static Index count_for(const Table& table);

    /// Collective, and one pass. Every rank gets a row for each donor, which `describe` has filled.
    Matrix draw(const Random& random, Index columns,
                const std::function<void(const Block&, Index i, double* row)>& describe) const;

private:
    const Table& table_;
    WeightUnit unit_;
    std::vector<Index> block_starts_;  // the weight before each of this rank's blocks, and its end
    Index run_weight_ = 0;
};

}  // namespace shoal
