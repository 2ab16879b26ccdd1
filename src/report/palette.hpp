#pragma once

#include "report/markup.hpp"

// Colours that stay apart under the common kinds of colour blindness, and in grey print.

namespace shoal::report {

/// Cycles through the Okabe-Ito palette. `Series::no_group` gets dark grey.
std::string color_of(Index group);

/// SVG path commands for a group's marker, relative to the point's centre. Neighbouring groups
/// differ in both shape and colour, and no combination repeats within 28 groups.
std::string symbol_of(Index group);

/// From white at 0 to blue at 1, and to orange-brown at -1.
std::string shade_of(double strength);

struct LegendEntry {
    std::string name;
    Index group;
    bool is_symbol = false;  ///< Otherwise a patch of colour
};

/// Nothing if there are too many entries to help.
Markup legend(const std::vector<LegendEntry>& entries);

}  // namespace shoal::report
