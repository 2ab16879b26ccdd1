#pragma once

#include "shoal/core/record.hpp"

namespace shoal {

/// Compressed sparse rows (CSR). Column indices ascend within a row, and no stored value is 0.
struct SparseRows {
    Index columns = 0;
    std::vector<Index> starts{0};
    std::vector<std::int32_t> indices;
    Vector values;

    static SparseRows of(const Rows& dense);

    Index rows() const { return std::ssize(starts) - 1; }
    Range entries(Index row) const { return {starts[row], starts[row + 1]}; }

    /// Calls `use(column, value)` for each entry of a row.
    template <class Use>
    void for_each(Index row, Use use) const {
        for (Index at = starts[row]; at < starts[row + 1]; ++at)
            use(Index{indices[at]}, values[at]);
    }
    double squared_length(Index row) const;
    void copy_row(Index row, double* dense) const;

    /// Adds an entry to the row being built.
    void add(Index column, double value) {
        if (value == 0) return;
        indices.push_back(static_cast<std::int32_t>(column));
        values.push_back(value);
    }
    /// Finishes the row being built: sorts its entries by column, and sums duplicates.
    void end_row();
    void append(const SparseRows& other, Range rows);

    /// Whether `starts`, `indices` and `values` are consistent, and every index is in range.
    bool is_sound() const;
    void serialize(Archive& archive);
};

}  // namespace shoal
