#pragma once

#include "kernels/algebra/projection.hpp"
#include "shoal/table/row_map.hpp"

// Helpers for row maps that turn features into other features.

namespace shoal {

RowOutput features_output(Index columns, Precision precision);

/// A map that replaces each value x by `change(block, i, j, x)`, in the same precision.
template <class Change>
RowMap map_values(Index columns, Precision precision, Change change) {
    return {{features_output(columns, precision)}, [=](const Block& block, const RowOutputs& out) {
                block.features.visit([&](const auto* x) {
                    auto* changed = out.get<Pointee<decltype(x)>>(0);
                    for (Index i = 0; i < block.rows(); ++i, x += columns, changed += columns) {
                        for (Index j = 0; j < columns; ++j)
                            changed[j] = static_cast<Pointee<decltype(x)>>(
                                change(block, i, j, double{x[j]}));
                    }
                });
            }};
}

/// The indices of the non-categorical columns.
std::vector<Index> number_columns(const Schema& schema);

RowMap pick_columns(const std::vector<Index>& chosen, Precision precision);

/// Merges the output of a step that acts on some columns with the columns that it leaves alone. If
/// the step makes as many columns as it takes, each replaces its input. Otherwise they all go where
/// the first chosen column was.
class Splice {
public:
    Splice(Index columns, std::vector<Index> chosen, Index made);

    std::vector<Column> columns(const Schema& input, const std::vector<Column>& made) const;
    /// For each output, the input column that it comes from. `of_made` says that for the step's
    /// own columns, as positions among the chosen ones.
    std::vector<Index> origins(const std::vector<Index>& of_made) const;
    /// Extends `step`, which sees only the chosen columns, to a map of whole rows.
    RowMap around(RowMap step, Precision input) const;

private:
    Index columns_;
    std::vector<Index> chosen_;
    std::vector<Index> sources_;  // for each output: input column j, or ~j for the step's column j
};

/// Wraps `map` to throw on an infinite output, and on NaN unless `allows_missing`. For the message,
/// `maker` names the method that produces the values and `taker` the one that gets them.
RowMap checked(RowMap map, const std::vector<Column>& columns, std::string_view maker,
               std::string_view taker, bool allows_missing);

enum class DummyCoding : std::uint8_t {
    all_levels,
    without_first,
    one_category_whole  ///< The first category keeps its first level, and the others lose theirs
};

/// One-hot coding: a category becomes a 0/1 column for each level that `coding` keeps, named
/// `column=level`. A missing category is NaN in all of them.
std::vector<Column> dummy_columns(const Schema& schema, DummyCoding coding);
RowMap dummy_map(const Schema& schema, DummyCoding coding, Precision precision);

/// Wraps an affine map as a `RowMap` whose one output is named `output`.
RowMap affine_row_map(std::string output, Precision precision, kernels::AffineMap map);

/// pc0, pc1 and so on.
std::vector<Column> numbered_columns(const std::string& prefix, Index count);

/// For `RowMap::keep_sparse`: replaces each stored entry x by `change(i, j, x)`, rounded to the
/// block's precision.
template <class Change>
SparseRows changed_entries(const Block& block, Change change) {
    SparseRows rows{block.sparse->columns};
    for (Index i = 0; i < block.rows(); ++i) {
        block.sparse->for_each(i, [&](Index j, double x) {
            const double value = change(i, j, x);
            rows.add(j, block.features.precision() == Precision::float32 ? static_cast<float>(value)
                                                                         : value);
        });
        rows.end_row();
    }
    return rows;
}

}  // namespace shoal
