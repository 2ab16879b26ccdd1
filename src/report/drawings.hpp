#pragma once

#include "report/markup.hpp"
#include "shoal/learn/plots.hpp"

// Draws each kind of plot as SVG. Each kind has its own source file.

namespace shoal::report {

enum class Size : std::uint8_t {
    usual,
    small,  ///< One of a gallery
    sketch  ///< One of hundreds: as small, and with fewer bytes
};

/// A drawing at its natural size, at which its text is legible.
struct Drawing {
    double width = 0;
    double height = 0;
    Markup shapes;
    Markup legend;
    std::string note;  ///< What it had to leave out
};

constexpr double width_of(Size size) {
    return size == Size::usual ? 460 : 250;
}

Drawing draw(const Chart& chart, Size size);
Drawing draw(const Bars& bars, Size size);
Drawing draw(const HeatMap& map, Size size);
Drawing draw(const CellMap& map, Size size);
Drawing draw(const Diagram& diagram, Size size);

}  // namespace shoal::report
