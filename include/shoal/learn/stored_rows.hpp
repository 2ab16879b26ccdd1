#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// Training rows as part of a model. No rank ever holds more than its share of them.
struct StoredRows {
    LongArray features;  // n x p, in the table's precision
    LongArray target;    // n, or none
    LongArray weights;   // n, or none
    LongArray tags;      // n, or none. They are not saved.

    /// The rows of a sparse table, in CSR form. `features` then has only a shape.
    struct Sparse {
        LongArray ends;  // where each row's entries end
        LongArray starts;
        LongArray indices;
        LongArray values;
    } sparse;

    /// A further value for each row, such as its fold.
    using Tag = std::function<void(const Block&, double* tags)>;

    /// Collective. The rows with a weight above 0, in their order. Throws an `Error` if there are
    /// none, or if their distances could overflow.
    static StoredRows of(const Table& table, const Tag& tag = {});
    /// The memory that `of` takes on a rank.
    static Index bytes_for(const Table& table);

    bool is_sparse() const { return sparse.ends.size > 0; }
    /// Local. Throws an `Error` if the sparse arrays are damaged.
    SparseRows read_sparse(Range rows) const;

    Index size() const { return features.size; }
    /// How the stored rows are divided among a team's ranks.
    Partition partition(const Team& team) const { return partition_for(team, size(), 1); }

    void serialize(Archive& archive);
    bool fits(const Schema& schema) const;
};

}  // namespace shoal
