#pragma once

#include <map>

#include "io/source/source.hpp"

namespace shoal {

/// Collective. The source's fields, refined by their values:
///
/// - Text that is all ISO dates, or all `true` and `false`, becomes that kind. Without
///   `finds_kinds`, this applies only to side datasets.
/// - Nullable integers that an option names get their integer type back if none is missing. If some
///   are, they become doubles, provided that doubles hold them exactly.
///
/// It makes a pass over those columns, unless their first rows settle the question.
/// Only the fields that may have changed are returned, by their numbers.
std::map<Index, Field> fields_by_values(const Team& team, const Source& source,
                                        const SourceOptions& options, bool finds_kinds);

/// Gives stored ISO dates the one spelling that a date field has.
void respell_dates(std::span<std::string> texts);

}  // namespace shoal
