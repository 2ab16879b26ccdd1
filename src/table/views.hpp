#pragma once

#include <memory>

#include "shoal/table/row_map.hpp"

// Views: tables that compute their blocks on demand from a source table, which must outlive them.

namespace shoal {

/// The source's rows, with the one real output of a map as their features.
class MappedTable final : public Table {
public:
    MappedTable(const Table& source, RowMap map, std::vector<Column> columns)
        : Table(source.team(),
                source.schema().with_features(std::move(columns), precision_of(map),
                                              map.keep_sparse != nullptr),
                source.partition(), source.rows()),
          source_(source),
          map_(std::move(map)) {}

    Block read(Index number, const BlockSpace& space) const override;

private:
    const Table& source_;
    RowMap map_;
};

/// Some of the source's rows.
class SubsetTable final : public Table {
public:
    /// Writes how often each row of a block is drawn. 0 leaves it out.
    using Draws = std::function<void(const Block&, std::uint8_t*)>;

    /// `rows` counts the rows drawn at least once. With `repeats`, draws multiply a row's weight.
    SubsetTable(const Table& source, Draws draws, Index rows, bool repeats);

    Block read(Index number, const BlockSpace& space) const override;

private:
    const Table& source_;
    Draws draws_;
    bool repeats_;
};

/// The source's target as its one feature.
class TargetTable final : public Table {
public:
    explicit TargetTable(const Table& source)
        : Table(source.team(),
                source.schema().with_features({{source.schema().target->name}}, Precision::float64),
                source.partition(), source.rows()),
          source_(source) {}

    Block read(Index number, const BlockSpace& space) const override;

private:
    const Table& source_;
};

/// A table's schema and partition without its data, for planning before the table exists.
class TableOutline final : public Table {
public:
    using Table::Table;

    Block read(Index /*number*/, const BlockSpace& /*space*/) const override {
        throw std::logic_error("an outline of a table was read");
    }
};

}  // namespace shoal
