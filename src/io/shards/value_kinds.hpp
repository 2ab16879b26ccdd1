#pragma once

#include "io/source/source.hpp"

namespace shoal {

/// Collective. The source's fields, with what only their values can tell:
///
/// - Text that is all ISO dates, or all `true` and `false`, becomes that kind. Without
///   `finds_kinds`, only in the datasets beside the table.
/// - Integers that an option names, and that could be missing but never are, get their type back.
///   If they have gaps, but a double holds them all, they are doubles.
///
/// It makes a pass over those columns, unless their first rows settle it.
std::vector<Field> fields_by_values(const Team& team, const Source& source,
                                    const SourceOptions& options, bool finds_kinds);

/// Gives stored ISO dates the one spelling that a date field has.
void respell_dates(std::span<std::string> texts);

}  // namespace shoal
