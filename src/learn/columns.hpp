#pragma once

#include "kernels/algebra/projection.hpp"
#include "shoal/table/row_map.hpp"

// Maps from features to features.

namespace shoal {

RowOutput features_output(Index columns, Precision precision);

/// Makes `change(block, i, j, x)` of each value x, in the same precision.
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

/// The columns that are no categories.
std::vector<Index> number_columns(const Schema& schema);

RowMap pick_columns(const std::vector<Index>& chosen, Precision precision);

/// Puts the columns that a step makes of some chosen ones among the others: in the places of the
/// chosen if there are as many, and else all in the place of the first.
class Splice {
public:
    Splice(Index columns, std::vector<Index> chosen, Index made);

    std::vector<Column> columns(const Schema& input, const std::vector<Column>& made) const;
    /// `step` takes the chosen columns alone.
    RowMap around(RowMap step, Precision input) const;

private:
    Index columns_;
    std::vector<Index> chosen_;
    std::vector<Index> sources_;  // an input column, or the complement of a made one
};

/// Refuses infinity in what the map makes, and NaN unless `allows_missing`. `maker` and `taker`
/// name the methods on both sides.
RowMap checked(RowMap map, const std::vector<Column>& columns, std::string_view maker,
               std::string_view taker, bool allows_missing);

enum class DummyCoding : std::uint8_t {
    all_levels,
    without_first,
    one_category_whole  ///< The first category keeps its first level, and the others lose theirs
};

/// A category becomes a column of 0 and 1 for each of its levels, named `column=level`. Where it
/// is missing, all of those are.
std::vector<Column> dummy_columns(const Schema& schema, DummyCoding coding);
RowMap dummy_map(const Schema& schema, DummyCoding coding, Precision precision);

/// A map with one output of this name.
RowMap affine_row_map(std::string output, Precision precision, kernels::AffineMap map);

/// pc0, pc1 and so on.
std::vector<Column> numbered_columns(const std::string& prefix, Index count);

/// For `RowMap::keep_sparse`: makes `change(i, j, x)` of each entry, in the block's precision.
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
