#pragma once

#include "io/input/cells.hpp"

namespace shoal {

/// The short form of a condition: a name, a relation and a value, as in `body mass<1.4` or
/// `species==Adelie`. A missing value passes none.
class RowFilter {
public:
    /// Nothing, if the text has another form.
    static std::optional<RowFilter> parse(const std::string& text);

    const std::string& column() const { return column_; }
    bool has_number() const;

    /// Whether all that follows the relation can be one text, and not more of an expression.
    bool may_be_text() const { return may_be_text_; }

    /// Returns whether the value can be compared with this field's.
    bool bind(const Field& field);

    /// The warning to give if no cell equals the value. Empty unless this is == or != on text.
    std::string warning_if_unmatched() const;

    /// Clears `kept` for the rows that fail. Returns whether any text equals the value.
    bool apply(const Array& cells, const MissingValues& missing,
               std::span<std::uint8_t> kept) const;

private:
    bool bind_to_dates();

    template <class T>
    bool passes(const T& cell, const T& value) const {
        return (cell < value && below_) || (cell == value && equal_) || (cell > value && above_);
    }

    std::string text_;
    std::string column_;
    std::string value_;
    bool may_be_text_ = false;
    bool below_ = false;
    bool equal_ = false;
    bool above_ = false;
    std::optional<long double> number_;  // wide enough for every 64-bit integer
};

}  // namespace shoal
