#pragma once

#include "io/text/parse/census.hpp"
#include "io/text/parse/format.hpp"

namespace shoal::text {

/// A cell that keeps a column from being numbers or dates, although it looks like such a column.
struct Suspect {
    enum class Reason : std::uint8_t {
        stray_word,
        styled,
        other_mark,
        mark_or_group,
        no_date,
        unclear_date,
        mixed_orders
    };

    Index position = 0;  ///< As in the census
    Index column = 0;
    Reason reason = Reason::stray_word;
};

struct Verdict {
    std::vector<Field> fields;      ///< Still without their doubts
    std::vector<Suspect> suspects;  ///< In the order of their positions
    char decimal = '.';
    std::vector<DateOrder> date_orders;    ///< For each field
    std::optional<DateOrder> table_order;  ///< That of the first column which needed one
    std::vector<std::string> warnings;
};

/// Decides the columns' names and types. Columns at the end with no name and no value are dropped,
/// as trailing delimiters. Columns named in `verbatim` keep their values' spelling.
Verdict judge_columns(const Format& format, const Census& census,
                      const std::set<std::string>& verbatim = {});

/// The message for `Field::doubt`.
std::string doubt_about(const Suspect& suspect, const Verdict& verdict, const std::string& place,
                        const Cell& cell);

}  // namespace shoal::text
