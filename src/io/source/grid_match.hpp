#pragma once

#include "io/source/source.hpp"

namespace shoal {

/// Where a model's cells lie among the fields of new rows.
struct GridMatch {
    std::vector<Index> fields;  ///< For each of the model's columns: -1 for one that is no cell
    std::vector<std::string> warnings;
};

/// Goes by the coordinates, so the axes may have another order or direction. The layout must have
/// a grid. Throws an `Error` if it lacks one of the cells.
GridMatch match_grid(const Grid& fitted, const SourceLayout& layout);

}  // namespace shoal
