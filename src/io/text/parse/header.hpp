#pragma once

#include "io/text/parse/sample.hpp"

// Finds the header and the lines of units. `missing` are the user's words for a missing value.

namespace shoal::text {

struct FirstLine {
    bool is_header = false;
    std::string remark;   ///< For the log, to follow the line's place
    bool is_sure = true;  ///< Otherwise the remark is a warning
};

/// Judges the first of `rows` by how it differs from the others.
FirstLine judge_first_line(SampleRows rows, std::span<const std::string> missing);

/// The first few of the rows under a header, if they have words where the others have numbers.
SampleRows lines_of_units(SampleRows rows, std::span<const std::string> missing);

}  // namespace shoal::text
