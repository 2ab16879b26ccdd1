#pragma once

#include "io/input/derive/definitions.hpp"
#include "io/input/selection.hpp"

// Which cells of a grid a table's features are.

namespace shoal {

/// The grid of the selected features. Null, if none of them is a cell.
std::shared_ptr<const Grid> grid_of_features(const SourceLayout& layout,
                                             const Selection& selection);

/// If both the model and the new rows have a grid, makes each of the model's cells read the field
/// at the same coordinates, wherever that lies in the row. Throws an `Error` if there is none.
void match_cells(const SourceLayout& layout, const Schema& model, Selection& selection,
                 std::vector<std::string>& warnings);

/// Notes which cells the schema's derived columns are computed from.
void note_operand_cells(const SourceLayout& layout, Schema& schema);

/// Finds those cells in new rows, as `match_cells` finds the features. `model` may be null.
OperandFields match_operand_cells(const SourceLayout& layout, const Schema* model);

}  // namespace shoal
