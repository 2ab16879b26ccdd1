#pragma once

#include "io/input/derive/definitions.hpp"
#include "io/input/selection.hpp"

namespace shoal {

/// All columns that the options speak of, and their roles.
struct OpenColumns {
    std::shared_ptr<const Source> source;
    Selection selection;
    std::vector<Definition> definitions;
};

/// Collective. Opens the table, and adds to its own columns those of --within, --join and --derive,
/// in that order. In `options`, a mask of columns
/// is replaced by their names.
OpenColumns open_columns(Team& team, const OpenSource& open, DataOptions& options,
                         const DataUse& use);

}  // namespace shoal
