#pragma once

#include <functional>

#include "io/source.hpp"
#include "shoal/core/rows.hpp"

namespace shoal {

/// The values that the user has declared missing.
class MissingValues {
public:
    explicit MissingValues(std::vector<std::string> texts);

    bool has(const std::string& text) const;

    /// A float32 column holds -999.9 as the nearest float, and that is what is looked for there.
    bool has(double number, Type stored) const;
    bool has_numbers() const { return !numbers_.empty(); }

private:
    std::vector<std::string> texts_;
    Vector numbers_;
};

/// The cells of a numeric field, with NaN for those that are missing.
Vector cells_as_numbers(const Array& cells, const MissingValues& missing);

/// What `code_of` makes of each cell's text, with NaN for those that are missing or not `wanted`.
/// A number is spelled the shortest way that reads back.
Vector cells_as_codes(const Array& cells, const MissingValues& missing,
                      std::span<const std::uint8_t> wanted,
                      const std::function<double(const std::string&)>& code_of);

/// So that 1.0 in one file finds the level that another spelled 1.
std::string plainly_spelled(const std::string& text);

/// A condition such as `quality<1.4`. A missing value passes none.
class RowFilter {
public:
    explicit RowFilter(const std::string& text);

    const std::string& column() const { return column_; }

    /// Throws an `Error` if the value cannot be compared with this field's.
    void bind(const Field& field);

    /// Empty unless it asks whether a text is or is not its value. Then, a warning for a table in
    /// which no cell is.
    std::string warning_if_unmatched() const;

    /// Clears `kept` for the rows that fail. Returns whether any text equals the value.
    bool apply(const Array& cells, const MissingValues& missing,
               std::span<std::uint8_t> kept) const;

private:
    template <class T>
    bool passes(const T& cell, const T& value) const {
        return (cell < value && below_) || (cell == value && equal_) || (cell > value && above_);
    }

    std::string text_;
    std::string column_;
    std::string value_;
    bool below_ = false;
    bool equal_ = false;
    bool above_ = false;
    std::optional<long double> number_;  // wide enough for every 64-bit integer
};

}  // namespace shoal
