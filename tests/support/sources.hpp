#pragma once

#include "io/source/source.hpp"
#include "shoal/core/text.hpp"
#include "support/world.hpp"

namespace shoal::test {

using Texts = std::vector<std::string>;

/// Every field as "name: value,value", with * before the label and + before a side field.
inline Texts columns_of(const Source& source) {
    Texts columns;
    for (Index j = 0; j < std::ssize(source.layout().fields); ++j) {
        const Field& field = source.layout().fields[j];
        const Array values =
            source.read({.rows = {0, source.layout().rows}, .single_fields = {&j, 1}}).at(0);
        EXPECT_EQ(values.type(), field.type);
        Texts cells;
        for (Index i = 0; i < values.size(); ++i) cells.push_back(values.text_at(i));
        const Texts signs{"", "*", "+"};
        columns.push_back(signs[static_cast<int>(field.role)] + field.name + ": " +
                          join(cells, ","));
    }
    return columns;
}

template <class T = double>
std::vector<T> matrix_of(const Source& source, const std::vector<Index>& fields, Range rows) {
    std::vector<T> values(rows.size() * fields.size());
    source.read(
        {rows, fields, sizeof(T) == 4 ? Precision::float32 : Precision::float64, values.data()});
    return values;
}

}  // namespace shoal::test
