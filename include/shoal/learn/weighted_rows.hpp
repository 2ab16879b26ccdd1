#pragma once

#include <memory>

#include "shoal/table/row_map.hpp"

namespace shoal {

/// A table without its rows of weight 0. Every method is fitted on this, so such rows cannot shape
/// a model, whatever their values. The table must outlive it.
class WeightedRows {
public:
    /// Collective. Throws an `Error` if no row has weight.
    explicit WeightedRows(const Table& table);

    const Table& operator*() const { return weighted_ ? *weighted_ : table_; }

    /// The rows of weight 0, or null if there are none.
    const Table* others() const { return others_.get(); }

    /// Collective. Joins two supervised maps into one for the whole table. `own` returns the
    /// predictions that the fit stored for the rows with weight, and `predictor` predicts the rest.
    RowMap on_all_rows(RowMap own, const RowMap& predictor) const;

private:
    const Table& table_;
    std::unique_ptr<Table> weighted_;
    std::unique_ptr<Table> others_;
};

/// Collective. How many rows have a weight above 0.
Index count_weighted_rows(const Table& table);

}  // namespace shoal
