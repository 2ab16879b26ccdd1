#pragma once

#include <string>
#include <vector>

#include "shoal/core/array.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal {

/// Text for a person to read: lines and aligned tables. What it is given stays text on a terminal.
class Summary {
public:
    using Cells = std::vector<std::string>;

    static constexpr Index most_rows = 20;

    void line(const std::string& text = "");

    /// `alignment` has a '<' or '>' for each column, and its last goes for the rest.
    void table(const std::vector<Cells>& rows, std::string_view alignment = "<>");

    /// A table with a line for each row of `values`, such as a cluster's centre, after some figures
    /// about it. What is too much for a screen is left to the result file, at `path`.
    using Figures = std::vector<std::pair<std::string, Array>>;
    void profiles(const std::string& kind, const Figures& figures, const Matrix& values,
                  const Cells& column_names, std::string_view path);

    const std::string& text() const { return text_; }

private:
    std::string text_;
};

}  // namespace shoal
