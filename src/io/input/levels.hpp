#pragma once

#include "statistics/text_counts.hpp"

namespace shoal {

/// The levels of a category with these values. Texts that differ only in their Unicode form are one
/// level, and so are `True` and `TRUE` in a column of Booleans. They are sorted: by value if all
/// are numbers or Booleans, and otherwise by their bytes.
std::vector<std::string> sorted_levels(const TextCounts& counts);

/// Empty, unless all levels are dates with one more word, such as the name of a time zone.
std::string warning_of_unread_dates(const std::string& column,
                                    const std::vector<std::string>& levels);

/// A warning if some levels differ only in letter case, and otherwise empty.
std::string warning_of_letter_case(const std::string& column,
                                   const std::vector<std::string>& levels);

}  // namespace shoal
