#pragma once

#include <functional>

#include "io/source/source.hpp"
#include "shoal/core/rows.hpp"

namespace shoal {

/// The values that the user has declared missing.
class MissingValues {
public:
    explicit MissingValues(std::vector<std::string> texts);

    /// Those that apply to a field. A derived value that happens to equal a mark such as -1 is no
    /// gap, so only the infinities apply to it.
    const MissingValues& of(const Field& field) const;

    bool has(const std::string& text) const;

    /// For a float32 column, a mark such as -999.9 also matches its nearest float.
    bool has(double number, Type stored) const;
    bool has_numbers() const { return !numbers_.empty(); }

    bool has_date(double days) const { return std::ranges::count(dates_, days) > 0; }
    bool has_dates() const { return !dates_.empty(); }

private:
    std::vector<std::string> texts_;
    Vector numbers_;
    Vector dates_;
    std::shared_ptr<const MissingValues> infinities_;  // null if there are no other marks
};

/// A field's cells for some rows, and the values that mean missing in it.
struct MarkedCells {
    Array cells;
    const MissingValues* missing = nullptr;
};

/// The cells of a numeric field, with NaN for those that are missing.
Vector cells_as_numbers(const Array& cells, const MissingValues& missing);
inline Vector cells_as_numbers(const MarkedCells& column) {
    return cells_as_numbers(column.cells, *column.missing);
}

/// What `code_of` makes of each cell's text, with NaN for those that are missing or not `wanted`.
/// A number is spelled the shortest way that reads back.
Vector cells_as_codes(const MarkedCells& column, std::span<const std::uint8_t> wanted,
                      const std::function<double(const std::string&)>& code_of);

/// One text for all spellings of a value, so that 1.0 in one file finds the level that another
/// spelled 1. The same for Booleans, ISO dates and the forms of Unicode.
std::string plainly_spelled(const std::string& text);

}  // namespace shoal
