#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// A table whose rows a function produces on demand: synthetic data, or a program's own arrays.
class ComputedTable final : public Table {
public:
    /// Fills `space.features`, and the weights, target and keys if the schema has them, for the
    /// global `rows`. A rank is asked only for rows of `partition().my_rows()`.
    using Fill = std::function<void(Range rows, const BlockSpace& space)>;

    ComputedTable(Team& team, const Schema& schema, Index rows, Fill fill)
        : Table(team, schema, partition_for(team, rows, schema.width())), fill_(std::move(fill)) {}

    Block read(Index number, const BlockSpace& space) const override {
        const Range rows = partition().rows_in(number);
        try {
            fill_(rows, space);
        } catch (const Error& error) {
            throw error.as(ErrorKind::table);
        }
        return {number,
                rows.begin,
                {space.features, schema().precision, rows.size(), columns()},
                std::span(space.weights, schema().weighted ? rows.size() : 0),
                std::span(space.target, schema().target ? rows.size() : 0),
                {},
                {space.keys, rows.size(), std::ssize(schema().keys)}};
    }

private:
    Fill fill_;
};

}  // namespace shoal
