#pragma once

#include "methods/ann/objective.hpp"

namespace shoal::ann {

/// Far from the minimum, a small batch's gradient is as good as the table's. So a large table's
/// training begins with steps of Adam on a keyed sample of bounded size. A batch is too small to
/// share out, so the rows go to the root, a round of a few megabytes at a time.
class WarmUp {
public:
    /// `table` is the objective's.
    WarmUp(const Table& table, const Objective& objective, const Random& random);

    static Index bytes_for(const Table& table, Index inputs);

    /// Collective. Only the root's weights count.
    Vector run(Context& context, Vector start) const;

private:
    std::vector<Bytes> gather(Index round) const;
    void descend(Index round, const std::vector<Bytes>& gathered, Index& steps,
                 kernels::AdamState& adam) const;

    const Table& table_;
    const Objective& objective_;
    Random random_;
    Index row_bytes_;
    Index parts_;  // of the table. A round takes one
    Index rounds_;
};

}  // namespace shoal::ann
