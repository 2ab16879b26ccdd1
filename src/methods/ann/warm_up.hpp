#pragma once

#include "methods/ann/objective.hpp"

namespace shoal::ann {

/// Far from the minimum, a mini-batch's gradient is nearly as useful as the whole table's. So
/// training on a large table begins with steps of Adam on a random sample of bounded size, keyed by
/// row number so that it does not depend on the ranks. A batch is too small to share among ranks,
/// so the rows are sent to the root, in rounds of bounded size.
class WarmUp {
public:
    /// `table` must be the one that `objective` was made with.
    WarmUp(const Table& table, const Objective& objective, const Random& random);

    static Index bytes_for(const Table& table, Index inputs);

    /// Collective. Returns the warmed-up weights on the root; ignore the result on other ranks.
    Vector run(Context& context, Vector start) const;

private:
    std::vector<Bytes> gather(Index round) const;
    void descend(Index round, const std::vector<Bytes>& gathered, Index& steps,
                 kernels::AdamState& adam) const;

    const Table& table_;
    const Objective& objective_;
    Random random_;
    Index row_bytes_;
    Index parts_;  // the table is dealt into this many parts, and a round takes one
    Index rounds_;
};

}  // namespace shoal::ann
