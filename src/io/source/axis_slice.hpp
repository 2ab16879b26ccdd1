#pragma once

#include "shoal/table/grid.hpp"

namespace shoal {

/// One `--slice AXIS=FROM:TO`. An end may be left out, and a single value stands for both.
struct AxisSlice {
    std::string text;  ///< As it was given
    std::string axis;
    std::string from;
    std::string to;

    /// Throws an `Error` that shows the form.
    static AxisSlice parse(const std::string& text);

    /// For each entry of the coordinate, whether it lies between the ends. Longitudes run east from
    /// the first end to the second, through any multiple of 360. Throws an `Error` if none does.
    std::vector<bool> entries_in(const GridAxis& coordinate) const;

    /// For a slice along the rows: an `Error` with the `--where` that does the same.
    Error use_where(bool are_dates) const;
};

}  // namespace shoal
