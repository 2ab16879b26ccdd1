#include "learn/validation/outer_folds.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

/// How many groups or given folds there are. 0 if there are none, or too many to list.
Index listed_groups(const FoldOptions& options, const Schema& schema) {
    const std::string& name = options.group.empty() ? options.fold_column : options.group;
    return name.empty() ? 0 : std::ssize(schema.keys[schema.key_named(name)].levels);
}

FoldOptions outer_options(const ValidationOptions& options) {
    const FoldOptions& inner = options.folds;
    if (!inner.fold_column.empty()) return inner;
    return {.folds = options.nested, .group = inner.group, .ordered = inner.ordered};
}

const Table& training_rows_of(FoldTables& tables, Index fold) {
    tables.turn_to(fold);
    return tables.training();
}

}  // namespace

void require_room_to_nest(const ValidationOptions& options, const Table& table, Index candidates) {
    const FoldOptions& inner = options.folds;
    const Index outer = options.nested.value();
    const Index groups = listed_groups(inner, table.schema());
    const bool is_given = !inner.fold_column.empty();
    const Index units = is_given ? inner.count_for(table) : groups > 0 ? groups : table.rows();
    if (outer > units - (inner.ordered ? 1 : 0)) {
        throw input_error(fmt::format("{} outer folds are too many for {}. Lower --nested",
                                      format_count(outer),
                                      counted(units, is_given     ? "given fold"
                                                     : groups > 0 ? "group"
                                                                  : "row")));
    }
    if (is_given || !inner.group.empty() || candidates == 1) return;
    const Index tested = inner.ordered ? outer * (units / (outer + 1)) : ceil_div(units, outer);
    const TableOutline fewest(table.team(), table.schema(), table.partition(), units - tested);
    if (const auto failure = failure_of([&] { inner.count_for(fewest); }))
        throw input_error(fmt::format("inside an outer fold of --nested, {}", failure->what()));
}

Folds outer_folds(const Table& table, const ValidationOptions& options, const Random& fold_random) {
    Folds folds(table, outer_options(options), fold_random);
    if (!options.folds.fold_column.empty()) folds.join_given_folds(options.nested.value());
    return folds;
}

InnerFolds::InnerFolds(const Table& table, const Folds& outer, Index outer_fold,
                       const FoldOptions& options, const Random& fold_random)
    : view_(table, outer),
      folds_(training_rows_of(view_, outer_fold), options,
             fold_random.stream("inner").stream(outer_fold)) {
    folds_.drop_empty_parts(rows());
}

Index inner_folds_bytes(const Table& table, const FoldOptions& options) {
    // Where each class begins in each block, and each group's fold in each repeat.
    const Partition& partition = table.partition();
    const Index strata = std::min(table.schema().classes() + 2, partition.block_rows());
    return 16 * strata * ceil_div(partition.most_rows(), partition.block_rows()) +
           (16 + 4 * options.repeats) * listed_groups(options, table.schema());
}

}  // namespace shoal
