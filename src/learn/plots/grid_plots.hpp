#pragma once

#include "shoal/learn/plots.hpp"
#include "shoal/table/grid.hpp"

// Values over a grid's columns, drawn as maps.

namespace shoal {

/// Some fields of one kind, such as a model's components.
struct FieldSet {
    std::string title;
    std::string caption;
    std::vector<std::string> names;  ///< Of the fields
    Matrix values;                   ///< A row for each field, and a column for each feature
    std::string unit;                ///< If empty, the variable's own
    bool shares_colours = false;     ///< Whether the fields compare with each other
    bool is_signed =
        false;  ///< Whether 0 is the middle of the colours, even if all lie on one side
};

/// Whether there is a grid with a plane to draw, or a coordinate to draw curves along.
bool has_maps(const Grid* grid);

/// A map for each field and, where the grid has further axes or variables, for some of its layers.
Gallery map_gallery(const Grid& grid, const FieldSet& fields);

/// A feature's cell, as "lat 50, lon 10", or else its name.
std::string label_of_feature(const Schema& schema, Index feature);
std::vector<std::string> labels_of_features(const Schema& schema);

}  // namespace shoal
