#pragma once

#include "shoal/core/record.hpp"
#include "shoal/learn/plots.hpp"

namespace shoal {

struct Page {
    std::string title;
    Plots plots;
    std::string summary;  ///< As the terminal has it
    Record run;           ///< A result's `/run`
};

/// One HTML file with inline SVG. It has no script, and loads nothing.
std::string to_html(const Page& page);

}  // namespace shoal
