#include "shoal/table/local_rows.hpp"

#include <fmt/format.h>

#include <cmath>

#include "shoal/core/random.hpp"
#include "shoal/table/computed_table.hpp"
#include "table/rows/dealing.hpp"

namespace shoal {
namespace {

void check_local_shape(const Schema& schema, const LocalRows& mine, int rank) {
    const auto require = [&](Index given, Index wanted, const char* what) {
        if (given == wanted) return;
        throw input_error(
            fmt::format("rank {} gives {} {}, and should give {}", rank, given, what, wanted));
    };
    const Index rows = mine.features.rows();
    require(std::ssize(mine.target), schema.target ? rows : 0, "targets");
    require(std::ssize(mine.weights), schema.weighted ? rows : 0, "weights");
    if (!schema.keys.empty()) throw input_error("a table of local rows cannot have keys");
    if (rows == 0) return;
    require(mine.features.columns(), schema.width(), "columns");
    if (mine.features.precision() != schema.precision) {
        throw input_error(fmt::format("rank {} gives {} precision, and the schema has {}", rank,
                                      name_of(mine.features.precision()),
                                      name_of(schema.precision)));
    }
}

void check_local_value(const Column& column, double value, Index row) {
    const auto levels = static_cast<double>(column.levels.size());
    const bool suits = column.is_category()
                           ? value >= 0 && value < levels && value == std::floor(value)
                           : std::isfinite(value);
    if (suits) return;
    throw row_error(row, fmt::format("{} is {}, and must be {}", column.name, value,
                                     column.is_category() ? "the position of a level" : "finite"));
}

void check_local_values(const Schema& schema, const LocalRows& mine, Index first_row) {
    for (Index i = 0; i < mine.features.rows(); ++i) {
        const Index row = first_row + i;
        for (Index j = 0; j < schema.width(); ++j) {
            const double value = mine.features(i, j);
            if (!mine.allows_missing || !std::isnan(value))
                check_local_value(schema.features[j], value, row);
        }
        if (schema.target) check_local_value(*schema.target, mine.target[i], row);
        if (schema.weighted && !(std::isfinite(mine.weights[i]) && mine.weights[i] >= 0))
            throw row_error(row, "a weight must be finite and not negative");
    }
}

}  // namespace

std::unique_ptr<ResidentTable> table_from_local_rows(Team& team, const Schema& schema,
                                                     const LocalRows& mine) {
    const Communicator& ranks = team.communicator();
    ranks.require_same(
        {fmt::format("a schema of {} columns in {} precision, with the hash {:x}", schema.width(),
                     name_of(schema.precision), hash_bytes(pack(schema))),
         schema.weighted ? "weights" : "no weights"});
    const Index first_row = ranks.sum_before(mine.features.rows());
    const Range held{first_row, first_row + mine.features.rows()};
    const Index rows = ranks.combined(held.size(), Communicator::Operation::sum);
    ranks.agree([&] {
        if (rows == 0 || schema.width() == 0) throw input_error("the table is empty");
        check_local_shape(schema, mine, ranks.rank());
        check_local_values(schema, mine, first_row);
    });

    // This only describes the blocks: their values are put in place beforehand.
    const ComputedTable layout(team, schema, rows, [](Range, const BlockSpace&) {});
    auto table = std::make_unique<ResidentTable>(layout, team);
    const Range blocks = table->partition().my_blocks();
    const BlockSpace space = table->space_of(blocks.begin);
    move_to_owners(ranks, layout.partition(), held, mine.features.bytes(),
                   schema.width() * bytes_of(schema.precision), space.features);
    if (schema.target)
        move_to_owners(ranks, layout.partition(), held, std::as_bytes(mine.target), sizeof(double),
                       space.target);
    if (schema.weighted)
        move_to_owners(ranks, layout.partition(), held, std::as_bytes(mine.weights), sizeof(double),
                       space.weights);
    for (Index block = blocks.begin; block < blocks.end; ++block)
        table->put(layout.read(block, table->space_of(block)));
    return table;
}

}  // namespace shoal
