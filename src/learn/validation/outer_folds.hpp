#pragma once

#include "learn/validation/fold_tables.hpp"
#include "shoal/learn/cross_validation.hpp"

// The two levels of folds of `--nested`.

namespace shoal {

/// Throws an `Error` if the table's shape shows that it is too small for both levels.
void require_room_to_nest(const ValidationOptions& options, const Table& table, Index candidates);

/// Collective. The folds that `--folds K` would make with the same `--group` or `--ordered`. Given
/// folds may stand for groups, so an outer fold is then a run of whole ones.
Folds outer_folds(const Table& table, const ValidationOptions& options, const Random& fold_random);

/// The rows that one outer fold trains on, and the folds that the options make of those.
class InnerFolds {
public:
    /// Collective. The table's rows must be in their order, here and while `rows` is read.
    InnerFolds(const Table& table, const Folds& outer, Index outer_fold, const FoldOptions& options,
               const Random& fold_random);

    const Table& rows() const { return view_.training(); }
    const Folds& folds() const { return folds_; }

private:
    FoldTables view_;
    Folds folds_;
};

/// What an `InnerFolds` takes on a rank.
Index inner_folds_bytes(const Table& table, const FoldOptions& options);

}  // namespace shoal
