#pragma once

#include "expression/formula.hpp"
#include "io/input/field_names.hpp"
#include "io/input/row_filter.hpp"

namespace shoal {

/// One --where. It is a `RowFilter` if it has that short form, in which a name and a text need no
/// quotes. Otherwise it is an expression. A row passes if it is true, and not if it is missing.
class Condition {
public:
    /// Throws an `Error` if it does not suit the columns. A field in `categorical` is text even if
    /// it looks like numbers with a typo.
    Condition(const std::string& text, const FieldNames& names, const std::set<Index>& categorical,
              const MissingValues& missing);

    /// What the text may name, for a reader that finds datasets beside its table on request. Until
    /// the columns are known, `b` in `a==b` may as well be text, so it is left out without them.
    static std::vector<std::string> names_in(const std::string& text,
                                             const FieldNames* names = nullptr);

    const std::vector<Index>& fields() const { return fields_; }

    /// A warning for each text that it looks for, to give if no row has that text.
    const std::vector<std::string>& warnings() const { return warnings_; }

    /// Clears `kept` for the rows that fail. `cells` are the `fields()` of these rows. `found` has
    /// an entry for each of the `warnings()`, which is set if a row has that text.
    void apply(const Source& source, Range rows, std::span<const Array> cells,
               const MissingValues& missing, std::span<std::uint8_t> kept,
               std::span<std::uint8_t> found) const;

private:
    std::optional<RowFilter> short_form_;
    std::optional<expression::Formula> formula_;
    std::vector<Index> fields_;
    std::vector<std::string> warnings_;
};

}  // namespace shoal
