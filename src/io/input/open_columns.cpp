#include "io/input/open_columns.hpp"

#include <fmt/format.h>

#include "io/input/column_masks.hpp"
#include "io/input/column_requests.hpp"
#include "io/input/derive/derived_source.hpp"
#include "io/input/grid_cells.hpp"
#include "io/input/join/join.hpp"
#include "io/source/cluster_filter.hpp"

namespace shoal {
namespace {

using Names = std::vector<std::string>;

/// Collective. Replaces each mask in a list of columns by the names that it marks.
void expand_masks(const Communicator& ranks, const OpenSource& open, const FormatOptions& format,
                  const FieldNames& names, Names& list, std::string_view option) {
    Names expanded;
    for (std::string& entry : names.separated(list)) {
        const std::optional<Names> marked =
            entry.starts_with('/') && !names.has(entry)
                ? columns_in_mask(ranks, open, format, names.layout(), entry)
                : std::nullopt;
        if (marked && marked->empty() && option == "--columns")
            throw input_error(fmt::format("--columns: {} marks no column", entry));
        std::ranges::copy(marked.value_or(Names{std::move(entry)}), std::back_inserter(expanded));
    }
    list = std::move(expanded);
}

/// The datasets beside the table that the options name in a way that only its layout reveals.
Names further_datasets(const FieldNames& names, const DataOptions& options) {
    const Names& others = names.layout().others;
    Names found;
    for (const std::string& text : options.where) {
        for (std::string& name : Condition::names_in(text, &names)) {
            if (name.starts_with('/') || std::ranges::count(others, name) > 0)
                found.push_back(std::move(name));
        }
    }
    for (const Names* list : {&options.columns, &options.carry}) {
        for (const std::string& entry : names.separated(*list)) {
            if (entry.starts_with('/')) found.push_back(entry);
            if (!is_pattern(entry) || names.has(entry)) continue;
            const std::vector<Index> known = names.matching(entry);
            if (!known.empty() && names.layout().fields[known[0]].role != Field::Role::side)
                continue;
            std::ranges::copy_if(others, std::back_inserter(found), [&](const std::string& other) {
                return matches_pattern(other, entry);
            });
        }
    }
    std::erase_if(found, [&](const std::string& name) { return names.has(name); });
    return found;
}

/// Collective. `requests` gets any names that it took a first look at the table to find.
std::shared_ptr<const Source> open_own_columns(const Communicator& ranks, const OpenSource& open,
                                               DataOptions& options, ColumnRequests& requests) {
    std::unique_ptr<Source> source = open(options.format, requests);
    const FieldNames names(source->layout());
    expand_masks(ranks, open, options.format, names, options.columns, "--columns");
    expand_masks(ranks, open, options.format, names, options.drop, "--drop");
    const Names further = further_datasets(names, options);
    if (further.empty()) return source;
    std::ranges::copy(further, std::back_inserter(requests.wanted));
    source.reset();
    return open(options.format, requests);
}

}  // namespace

OpenColumns open_columns(Team& team, const OpenSource& open, DataOptions& options,
                         const DataUse& use) {
    if (options.join.empty() != options.on.empty())
        throw input_error(options.on.empty()
                              ? "--join needs --on, the column that has the keys"
                              : "--on needs --join, the file to look the keys up in");
    OpenColumns all{.source = use.source,
                    .definitions = parse_definitions(options.derive, use.model)};
    ColumnRequests requests = column_requests(options, all.definitions, use);
    if (!all.source) all.source = open_own_columns(team.communicator(), open, options, requests);
    if (!options.within.empty()) {
        all.source = with_cluster_filter(team, all.source, options.within);
        options.where.push_back(fmt::format("{}==1", cluster_filter_field));
    }

    const OperandFields operands = match_operand_cells(all.source->layout(), use.model);
    const auto derive_from = [&](std::shared_ptr<const Source> source) {
        return DerivedSource::of(std::move(source), all.definitions, operands, options.categorical,
                                 MissingValues(options.format.na));
    };
    if (!options.join.empty()) {
        // The roles come first: only the columns in use travel, and a typo costs no wait.
        const Join join(team, all.source, options, std::move(requests));
        all.source = join.outline();
        const std::shared_ptr<const DerivedSource> outline = derive_from(all.source);
        const Selection roles = select_fields(outline->layout(), options, use);
        std::vector<Index> fields = outline->with_operands(
            use.reads_all_columns ? all_fields(outline->layout()) : roles.fields_in_use());
        std::erase_if(
            fields, [&](Index field) { return field >= std::ssize(all.source->layout().fields); });
        if (!options.format.only_sample) all.source = join.run(fields, use.model == nullptr);
    }
    if (!all.definitions.empty()) all.source = derive_from(all.source);
    all.selection = select_fields(all.source->layout(), options, use);
    return all;
}

}  // namespace shoal
