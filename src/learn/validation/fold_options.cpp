#include <fmt/format.h>

#include "shoal/core/text.hpp"
#include "shoal/learn/folds.hpp"

namespace shoal {
namespace {

void require_compatible(const FoldOptions& options) {
    const auto refuse_if = [](bool clash, std::string_view one, std::string_view other) {
        if (clash) throw input_error(fmt::format("{} does not go with {}", one, other));
    };
    const bool counted_folds = options.folds || options.leave_one_out;
    const bool given = !options.fold_column.empty();
    if ((counted_folds ? 1 : 0) + (options.holdout ? 1 : 0) + (options.bootstrap ? 1 : 0) +
            (given ? 1 : 0) >
        1)
        throw input_error("give only one of --folds, --holdout, --bootstrap and --fold-column");
    refuse_if(options.repeats > 1 && options.leave_one_out, "--repeats", "--folds loo");
    refuse_if(options.repeats > 1 && options.bootstrap, "--repeats", "--bootstrap");
    refuse_if(options.repeats > 1 && given, "--repeats", "--fold-column");
    refuse_if(!options.group.empty() && given, "--group", "--fold-column");
    refuse_if(options.ordered && options.repeats > 1, "--ordered", "--repeats");
    refuse_if(options.ordered && options.bootstrap, "--ordered", "--bootstrap");
    refuse_if(options.ordered && given, "--ordered", "--fold-column");
    refuse_if(options.ordered && !options.group.empty(), "--ordered", "--group");
}

}  // namespace

void FoldOptions::describe(OptionList& options) {
    options
        .integer("folds", folds,
                 "Folds, shuffled and stratified by class; loo leaves out one row or group at a "
                 "time. Default: 10")
        .at_least(2)
        .or_word("loo", leave_one_out);
    options.real("holdout", holdout, "Test on this share of the rows, in place of folds")
        .above(0)
        .at_most(0.99)
        .called("SHARE");
    options.integer("repeats", repeats, "Draw the folds or the holdout this often")
        .at_least(1)
        .at_most(1e4);
    options
        .integer("bootstrap", bootstrap,
                 "Train on this many bootstrap samples, and test on the rows that each leaves out")
        .at_least(1)
        .at_most(1e4);
    options.column("fold-column", fold_column, Option::ColumnUse::folds,
                   "A column of given folds. A row with -1 or no value is never tested");
    options.column("group", group, Option::ColumnUse::folds,
                   "Rows with the same value in this column stay together");
    options.flag("ordered", ordered, "Do not shuffle, and train each fold on earlier rows only");
}

Index FoldOptions::count_for(const Table& table) const {
    require_compatible(*this);
    const auto levels_of = [&](const std::string& name) -> const std::vector<std::string>& {
        return table.schema().keys[table.schema().key_named(name)].levels;
    };
    if (!fold_column.empty()) {
        const auto& levels = levels_of(fold_column);
        if (levels.empty())
            throw input_error(
                fmt::format("--fold-column {} has too many values. See --group", fold_column));
        const Index given = std::ssize(levels) - std::ranges::count(levels, "-1");
        if (given == 0)
            throw input_error(fmt::format("--fold-column {} names no fold", fold_column));
        return given;
    }
    const bool is_hashed = !group.empty() && levels_of(group).empty();
    if (is_hashed && leave_one_out)
        throw input_error(fmt::format("--group {} has too many values for --folds loo", group));
    const bool by_groups = !group.empty() && !is_hashed;
    const Index units = by_groups ? std::ssize(levels_of(group)) : table.rows();
    const std::string supply = counted(units, by_groups ? "group" : "row");
    if (units < 2) throw input_error(fmt::format("folds cannot be made of {}", supply));
    if (bootstrap) return *bootstrap;
    if (holdout) return repeats;
    const Index most = units - (ordered ? 1 : 0);
    if (leave_one_out) return most;
    if (folds.value_or(10) > most) {
        throw input_error(
            fmt::format("{} folds are too many for {}. Lower --folds, or give --folds loo",
                        format_count(folds.value_or(10)), supply));
    }
    return repeats * folds.value_or(10);
}

}  // namespace shoal
