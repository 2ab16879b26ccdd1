#pragma once

#include "shoal/io/result_file.hpp"
#include "shoal/table/grid.hpp"

// The arrays of a result that have a value for each cell of its grid.

namespace shoal::workflow {

struct GridArray {
    std::shared_ptr<const Grid> grid;
    Matrix values;                   ///< A row for each map, and a column for each of the grid's
    Shape outer;                     ///< The array's other axes: none, for one map
    std::vector<std::string> steps;  ///< Those that lie between the input and these values
    bool has_units_of_input = false;
};

bool has_grid(const StoredResult& result);

/// The array at a path such as /model/centers. Centres that lie behind a step such as `pca` are
/// taken back through it to the grid. Throws an `Error` that says why, if it does not lie on one.
GridArray grid_array(const StoredResult& result, const std::string& path);

/// The paths of the model's and the metrics' own arrays that `grid_array` takes.
std::vector<std::string> grid_array_paths(const StoredResult& result);

/// A model's steps in words, such as "center by month".
std::vector<std::string> described_steps(const Record& model);

}  // namespace shoal::workflow
