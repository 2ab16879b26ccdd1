#pragma once

#include "learn/score_summary.hpp"
#include "shoal/learn/plots.hpp"

// Headlines that explain themselves: each names its rows, and a table below them says what it
// means.

namespace shoal {

/// Puts scores before the other headlines. `rows` follows each name, as "on test rows" does.
void lead_with(const std::vector<NamedScore>& scores, const std::string& rows, Plots& plots);

/// The same for the `log_likelihood` of a density's training rows.
void lead_with_likelihood(const Record& metrics, Plots& plots);

/// Adds a first line to the table of meanings.
void explain_figure(std::string name, std::string meaning, Plots& plots);

/// Sets the caption of the table of meanings.
void note_on_headlines(std::string note, Plots& plots);

}  // namespace shoal
