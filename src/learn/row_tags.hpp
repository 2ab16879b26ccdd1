#pragma once

#include "shoal/io/input.hpp"
#include "shoal/learn/row_sample.hpp"

// What an input says of its rows besides their features: their dates, and a known label. Plots
// need those for a few rows only, so they are read for just those. A job never fails for a plot:
// what cannot be read is left out.
//
// The functions are collective. Each rank gives some of its own rows of the input's table, in
// rising order, and gets the answer for all.

namespace shoal {

/// A timeline with only its name and days. The dates are those of a grid's rows, or else of the
/// row labels, a carried column or any other column.
std::optional<Timeline> dates_of_rows(const Input& input, const std::vector<Index>& rows);

/// The first of --target and the carried columns that is a category of few levels.
std::optional<KnownLabel> label_of_rows(const Input& input, const std::vector<Index>& rows);

}  // namespace shoal
