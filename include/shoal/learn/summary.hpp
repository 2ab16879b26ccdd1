#pragma once

#include <string>
#include <vector>

#include "shoal/core/array.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal {

/// Text for a person to read: lines and aligned tables. Control characters are escaped.
class Summary {
public:
    using Cells = std::vector<std::string>;

    static constexpr Index most_rows = 20;

    void line(const std::string& text = "");

    /// `alignment` has a '<' or '>' for each column. The last one applies to any further columns.
    void table(const std::vector<Cells>& rows, std::string_view alignment = "<>");

    /// `profiles` prints a line for each row of `values`, such as a cluster's centre, with that
    /// row's `figures` in front. If not all fit a screen, it refers to `path` in the result file.
    using Figures = std::vector<std::pair<std::string, Array>>;
    void profiles(const std::string& kind, const Figures& figures, const Matrix& values,
                  const Cells& column_names, std::string_view path);

    const std::string& text() const { return text_; }

private:
    std::string text_;
};

}  // namespace shoal
