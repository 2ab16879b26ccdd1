#include "io/input/describe_columns.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "io/input/grid_cells.hpp"
#include "io/input/levels.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

Error too_many_levels(const std::string& name) {
    return input_error(fmt::format(
        "column {} has more than {} distinct values, which is the limit for a category. If it "
        "is an identifier, give it to --carry or --drop",
        name, format_count(most_levels)));
}

Target describe_target(const Field& field, const Selection& selection, const Survey& survey,
                       const DataOptions& options, Input& input) {
    // A join or an expression makes room for gaps, but a row with a gap has no class.
    const bool was_whole = field.is_added() && field.whole_type != Type::text;
    Target target{{field.name, sorted_levels(survey.target_values)},
                  was_whole ? field.whole_type : field.type};
    const bool whole = std::ranges::all_of(target.levels, [](const std::string& level) {
        const double value = parse_real(level).value_or(0.5);
        return value == std::floor(value) && std::isfinite(value);
    });
    const bool declared = selection.categorical_target || !field.numeric ||
                          (field.boolean && options.task != DataOptions::Task::regression);
    if (declared && survey.target_values.overflowed()) throw too_many_levels(field.name);
    if (!declared && (!whole || options.task == DataOptions::Task::regression))
        target.levels.clear();
    // The start of a sorted table may show just one class.
    if (survey.is_sample && target.levels.size() == 1) target.levels.emplace_back();
    input.notes.push_back(fmt::format(
        "the target {} is {}{}", field.name,
        target.is_category()
            ? fmt::format("{} class{}", target.levels.size(), target.levels.size() == 1 ? "" : "es")
        : field.date ? "a date, in days since 1970-01-01"
                     : "a number",
        options.task || !field.numeric ? "" : " (--task changes that)"));
    return target;
}

void note_places(const SourceLayout& layout, const Selection& selection, Origin& origin) {
    std::vector<Index> place_of;
    Index columns = 0;
    for (const Field& field : layout.fields)
        place_of.push_back(field.role == Field::Role::value ? columns++ : -1);
    std::vector<Index> places;
    for (const Selection::Feature& feature : selection.features) {
        places.push_back(place_of[feature.field]);
        if (places.back() < 0 && !layout.fields[feature.field].is_added()) return;
    }
    if (columns == 0) return;
    origin.columns = columns;
    origin.places = places;
}

/// Gives the features their names and levels. Removes from `selection` those with too many levels,
/// and those that `--missing drop-columns` drops.
Schema describe_features(const SourceLayout& layout, Selection& selection, const Survey& survey,
                         const DataOptions& options, const DataUse& use, Input& input) {
    const bool is_array = !layout.row_shape.empty() &&
                          std::ranges::all_of(selection.features, [&](const auto& feature) {
                              return layout.fields[feature.field].role == Field::Role::value;
                          });
    const Index first_value =
        std::ranges::find(layout.fields, Field::Role::value, &Field::role) - layout.fields.begin();
    Schema schema{.named = layout.named};
    schema.origin.shape = is_array ? layout.row_shape : Shape{std::ssize(selection.features)};

    schema.features.reserve(selection.features.size());
    std::vector<Selection::Feature> kept;
    std::vector<std::string> gappy;
    auto levels = survey.levels.begin();
    for (Index j = 0; j < std::ssize(selection.features); ++j) {
        const Selection::Feature feature = selection.features[j];
        const std::string& name = layout.fields[feature.field].name;
        const TextCounts* values = feature.is_category ? &*levels++ : nullptr;
        if (options.missing == DataOptions::Missing::drop_columns && survey.gaps[j] > 0) {
            gappy.push_back(name);
        } else if (values != nullptr && values->overflowed()) {
            if (!use.skips_identifiers) throw too_many_levels(name);
            input.warnings.push_back(
                fmt::format("column {} is left out: it has more than {} distinct values", name,
                            format_count(most_levels)));
        } else {
            kept.push_back(feature);
            schema.features.push_back(
                {name, values == nullptr ? std::vector<std::string>() : sorted_levels(*values)});
            schema.origin.positions.push_back(is_array ? feature.field - first_value : j);
        }
    }
    if (!gappy.empty()) {
        input.notes.push_back(fmt::format("left out {} with missing values: {}",
                                          counted(std::ssize(gappy), "column"), listed(gappy, 8)));
    }
    if (kept.empty()) {
        throw input_error(
            fmt::format("no column of {} is left as a feature{}", layout.name,
                        gappy.empty() ? "" : ": all have missing values. Try --missing drop"));
    }
    selection.features = kept;
    note_places(layout, selection, schema.origin);
    schema.origin.grid = grid_of_features(layout, selection);
    return schema;
}

/// A list of those that the column lacks. Empty if it has all.
std::string new_levels(const Column& column, const TextCounts& seen) {
    if (seen.overflowed()) return "too many to list";
    std::set<std::string> known;
    for (const std::string& level : column.levels) known.insert(plainly_spelled(level));
    std::vector<std::string> levels;
    for (const auto& [text, count] : seen.counts()) {
        if (!known.contains(plainly_spelled(text))) levels.push_back(text);
    }
    return levels.empty() ? "" : listed(levels, 5);
}

void warn_of_new_levels(const Schema& model, const Survey& survey, Input& input) {
    auto found = survey.levels.begin();
    for (const Column& column : model.features) {
        if (!column.is_category()) continue;
        if (const std::string levels = new_levels(column, *found++); !levels.empty())
            input.warnings.push_back(fmt::format(
                "column {} has levels that the model has not seen, which count as missing: {}",
                column.name, levels));
    }
    for (std::size_t k = 0; k < model.keys.size(); ++k) {
        if (const std::string groups = new_levels(model.keys[k], survey.key_levels[k]);
            !groups.empty())
            input.warnings.push_back(fmt::format(
                "column {} has groups that the model has not seen, which get the figures of all "
                "its training rows: {}",
                model.keys[k].name, groups));
    }
}

/// A column that was derived only for --where is easily left among the cells, and no map shows it.
void warn_of_columns_beside_cells(const Schema& schema, const Selection& selection, Input& input) {
    std::vector<std::string> names;
    for (Index j = 0; j < schema.width() && schema.origin.grid; ++j) {
        if (input.source->layout().fields[selection.features[j].field].is_added())
            names.push_back(schema.features[j].name);
    }
    if (names.empty()) return;
    input.warnings.push_back(fmt::format(
        "the features are the grid's cells and also {}. If that is not meant, give --drop {}",
        listed(names, 5), join(names, ",")));
}

void warn_of_numbers_for_dates(const Schema& model, const Selection& selection, Input& input) {
    for (Index j = 0; j < model.width(); ++j) {
        const Field& field = input.source->layout().fields[selection.features[j].field];
        if (field.date || !model.features[j].is_date()) continue;
        input.warnings.push_back(fmt::format(
            "column {} holds no dates, as it did for the model. Its numbers count as days since "
            "1970-01-01",
            field.name));
    }
}

std::vector<Key> describe_keys(const Survey& survey, const DataUse& use) {
    std::vector<Key> keys;
    for (std::size_t k = 0; k < use.keys.size(); ++k) {
        const KeyUse& key = use.keys[k];
        const bool for_model = key.use != Option::ColumnUse::folds;
        if (for_model && survey.key_levels[k].overflowed()) throw too_many_levels(key.name);
        if (!survey.key_levels[k].overflowed() && survey.key_levels[k].counts().empty())
            throw input_error(fmt::format("{}: column {} has no values", key.option, key.name));
        keys.push_back({{key.name, sorted_levels(survey.key_levels[k])}, for_model});
    }
    return keys;
}

}  // namespace

Schema describe_columns(const Team& team, Selection& selection, const Survey& survey,
                        const DataOptions& options, const DataUse& use, Input& input) {
    const SourceLayout& layout = input.source->layout();
    Schema schema = describe_features(layout, selection, survey, options, use, input);
    schema.origin.missing_values = options.format.na;
    schema.keys = describe_keys(survey, use);
    if (options.columns.empty()) warn_of_columns_beside_cells(schema, selection, input);
    const auto note_kind = [&](Column& column, Index field) {
        if (layout.fields[field].date && !column.is_category()) column.kind = Column::Kind::date;
        if (layout.fields[field].boolean && !column.is_category())
            column.kind = Column::Kind::boolean;
        if (!column.is_category()) return;
        for (const auto warning_of : {warning_of_letter_case, warning_of_unread_dates}) {
            std::string warning = warning_of(column.name, column.levels);
            if (!warning.empty()) input.warnings.push_back(std::move(warning));
        }
    };
    for (Index j = 0; j < schema.width(); ++j)
        note_kind(schema.features[j], selection.features[j].field);
    if (selection.target) {
        schema.target =
            describe_target(layout.fields[*selection.target], selection, survey, options, input);
        note_kind(*schema.target, *selection.target);
    }
    for (const std::string& name :
         likely_identifiers(team.communicator(), *input.source, selection)) {
        input.warnings.push_back(fmt::format(
            "column {} looks like an identifier: nearly all its values differ. If it is "
            "one, give it to --carry or --drop",
            name));
    }
    return schema;
}

Schema columns_of_model(const Selection& selection, const Survey& survey, const DataUse& use,
                        Input& input) {
    Schema schema = *use.model;
    if (!selection.target) schema.target.reset();
    if (!use.refuses_new_levels) warn_of_new_levels(schema, survey, input);
    warn_of_numbers_for_dates(schema, selection, input);
    return schema;
}

}  // namespace shoal
