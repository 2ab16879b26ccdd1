#include "shoal/io/input.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "core/text.hpp"
#include "io/cluster_filter.hpp"
#include "io/file_table.hpp"
#include "io/open_source.hpp"
#include "io/survey.hpp"

namespace shoal {
namespace {

Precision default_precision(const SourceLayout& layout, const Selection& selection) {
    bool any_number = false;
    for (const Selection::Feature& feature : selection.features) {
        if (feature.is_category) continue;
        if (!layout.fields[feature.field].narrow) return Precision::float64;
        any_number = true;
    }
    return any_number ? Precision::float32 : Precision::float64;
}

Error too_many_levels(const std::string& name) {
    return input_error(fmt::format(
        "column {} has more than {} distinct values, which is the limit for a category. If it "
        "is an identifier, give it to --carry or --drop",
        name, format_count(most_levels)));
}

Target describe_target(const Field& field, const Selection& selection, const Survey& survey,
                       const DataOptions& options, Input& input) {
    Target target{{field.name, sorted_levels(survey.target_values)}, field.type};
    const bool whole = std::ranges::all_of(target.levels, [](const std::string& level) {
        const double value = parse_real(level).value_or(0.5);
        return value == std::floor(value) && std::isfinite(value);
    });
    const bool declared = selection.categorical_target || !field.numeric;
    if (declared && survey.target_values.overflowed()) throw too_many_levels(field.name);
    if (!declared && (!whole || options.task == DataOptions::Task::regression))
        target.levels.clear();
    // The start of a sorted table may show just one class.
    if (survey.is_sample && target.levels.size() == 1) target.levels.emplace_back();
    input.notes.push_back(fmt::format(
        "the target {} is {}{}", field.name,
        target.is_category()
            ? fmt::format("{} class{}", target.levels.size(), target.levels.size() == 1 ? "" : "es")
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
    for (const Selection::Feature& feature : selection.features)
        places.push_back(place_of[feature.field]);
    if (std::ranges::count(places, -1) > 0) return;
    origin.columns = columns;
    origin.places = places;
}

/// Gives the features their names and levels, and takes those that cannot stay out of the
/// selection.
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
    return schema;
}

/// Narrow or full rows are faster as dense ones.
bool stays_sparse(const SourceLayout& layout, const Selection& selection) {
    const auto cells =
        static_cast<double>(layout.rows) * static_cast<double>(element_count(layout.row_shape));
    return layout.sparse_entries && selection.features.size() >= 256 &&
           4 * static_cast<double>(*layout.sparse_entries) <= cells &&
           std::ranges::all_of(selection.features, [&](const Selection::Feature& feature) {
               return !feature.is_category &&
                      layout.fields[feature.field].role == Field::Role::value;
           });
}

void warn_of_new_levels(const Schema& model, const Survey& survey, Input& input) {
    auto found = survey.levels.begin();
    for (const Column& column : model.features) {
        if (!column.is_category()) continue;
        std::set<std::string> known;
        for (const std::string& level : column.levels) known.insert(plainly_spelled(level));
        std::vector<std::string> levels;
        const TextCounts& seen = *found++;
        for (const auto& [text, count] : seen.counts()) {
            if (!known.contains(plainly_spelled(text))) levels.push_back(text);
        }
        if (levels.empty() && !seen.overflowed()) continue;
        input.warnings.push_back(fmt::format(
            "column {} has levels that the model has not seen, which count as missing: {}",
            column.name, seen.overflowed() ? "too many to list" : listed(levels, 5)));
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

Index count_kept_rows(const SourceLayout& layout, const Survey& survey, const DataOptions& options,
                      Input& input) {
    std::vector<std::string> reasons;
    if (survey.filtered > 0)
        reasons.push_back(format_count(survey.filtered) + (options.within.empty() ? " by --where"
                                                           : options.where.size() > 1
                                                               ? " by --where or --within"
                                                               : " by --within"));
    if (survey.without_target > 0)
        reasons.push_back(format_count(survey.without_target) + " with no target");
    if (survey.incomplete > 0)
        reasons.push_back(format_count(survey.incomplete) + " with missing values");
    const Index dropped = survey.filtered + survey.without_target + survey.incomplete;
    if (dropped == layout.rows)
        throw input_error(fmt::format("no row of {} is left: {}", layout.name, listed(reasons)));
    if (dropped > 0)
        input.notes.push_back(
            fmt::format("left out {}: {}", counted(dropped, "row"), listed(reasons)));
    return layout.rows - dropped;
}

}  // namespace

Index Input::cache_bytes() const {
    return source->cache_bytes();
}

Input open_input(Team& team, const std::vector<std::string>& files, DataOptions options,
                 const DataUse& use) {
    FormatOptions format = options.format;
    if (use.model != nullptr)
        std::ranges::copy(use.model->origin.missing_values, std::back_inserter(format.na));
    std::vector<std::string> categorical = options.categorical;
    for (Index j = 0; use.model != nullptr && j < use.model->width(); ++j) {
        if (use.model->features[j].is_category())
            categorical.push_back(use.model->features[j].name);
    }
    Input input{.source = use.source ? use.source
                                     : open_source(team, files, format,
                                                   names_to_look_for(options, use), categorical)};
    if (!options.within.empty()) {
        input.source = with_cluster_filter(team, input.source, options.within);
        options.where.push_back(fmt::format("{}==1", cluster_filter_field));
    }
    const SourceLayout& layout = input.source->layout();
    input.notes = layout.notes;
    if (!layout.warning.empty()) input.warnings.push_back(layout.warning);

    Selection selection = select_fields(layout, options, use);
    input.carried = selection.carried;
    const Precision precision = options.precision.value_or(default_precision(layout, selection));
    const Survey survey =
        survey_rows(team, {input.source, selection, format.na}, precision, options, use);
    if (survey.is_sample)
        input.notes.emplace_back(
            "the plan rests on a sample of the rows, which may lack some levels and faults");
    for (std::size_t f = 0; f < selection.filters.size() && !survey.is_sample; ++f) {
        std::string warning = selection.filters[f].condition.warning_if_unmatched();
        if (survey.matches[f] == 0 && !warning.empty())
            input.warnings.push_back(std::move(warning));
    }
    const Index rows = count_kept_rows(layout, survey, options, input);
    const Index ignored = use.ignores_weightless ? survey.weightless.value_or(0) : 0;
    if (ignored == rows) throw input_error("no row has a weight above 0");

    Schema schema;
    if (use.model != nullptr) {
        schema = *use.model;
        if (!selection.target) schema.target.reset();
        if (!use.refuses_new_levels) warn_of_new_levels(schema, survey, input);
    } else {
        schema = describe_features(layout, selection, survey, options, use, input);
        schema.origin.missing_values = format.na;
        schema.keys = describe_keys(survey, use);
        if (selection.target)
            schema.target = describe_target(layout.fields[*selection.target], selection, survey,
                                            options, input);
        for (const std::string& name :
             likely_identifiers(team.communicator(), *input.source, selection)) {
            input.warnings.push_back(fmt::format(
                "column {} looks like an identifier: nearly all its values differ. If it is "
                "one, give it to --carry or --drop",
                name));
        }
    }
    schema.precision = precision;
    schema.has_terms = layout.has_terms;
    if (use.takes_sparse && format.na.empty() && stays_sparse(layout, selection)) {
        schema.sparse_entries = ceil_div(*layout.sparse_entries, layout.rows);
    } else if (layout.sparse_entries && schema.width() > 4096) {
        input.notes.push_back(
            fmt::format("the sparse rows are made dense, for {} with these options and steps. "
                        "--step pca:components=50 makes them short",
                        use.user));
    }
    schema.weighted = selection.weights.has_value();
    schema.may_have_zero_weights = survey.weightless != 0;
    const FileTable::Rules rules{.keeps_missing = use.takes_missing,
                                 .drops_incomplete = options.missing == DataOptions::Missing::drop,
                                 .is_training = use.model == nullptr,
                                 .blocks = use.blocks,
                                 .refuses_new_levels = use.refuses_new_levels,
                                 .drops_bad_weightless = use.ignores_weightless};
    const RowReader reader(input.source, selection, format.na);
    input.table = std::make_unique<FileTable>(team, schema, reader, rules, rows);
    if (ignored == 0) return input;

    // Only now that the levels are known can it be told which of those rows the method can take.
    const auto count = [](const Block& block, std::span<Index> sum) { sum[0] += block.rows(); };
    const Index kept = count_over(*input.table, 1, count).front();
    if (kept < rows) {
        input.notes.push_back(fmt::format(
            "left out {} of weight 0, for a missing value or a level that no other row has",
            counted(rows - kept, "row")));
        input.table = std::make_unique<FileTable>(team, schema, reader, rules, kept);
    }
    return input;
}

RowMap carried_columns(const Input& input, const std::vector<RowOutput>& outputs) {
    RowMap map =
        copy_fields(input.table->team(), input.table->partition(), *input.source, input.carried);
    std::set<std::string> taken;
    for (const RowOutput& output : outputs) taken.insert(output.name);
    for (std::size_t j = 0; j < input.carried.size(); ++j) {
        const Field& field = input.source->layout().fields[input.carried[j]];
        std::string& name = map.outputs[j].name;
        if (field.role == Field::Role::label) name = "id";
        if (field.role == Field::Role::side) name.erase(0, name.rfind('/') + 1);
        while (!taken.insert(name).second) name.insert(0, "input_");
    }
    return map;
}

Matrix read_matrix(Team& team, const DatasetName& name, Shape* shape) {
    constexpr Index most_values = Index{1} << 28;
    const std::unique_ptr<Source> source =
        open_source(team, {name.file}, {.dataset = name.dataset});
    const SourceLayout& layout = source->layout();
    std::vector<Index> fields;
    for (Index j = 0; j < std::ssize(layout.fields); ++j) {
        if (layout.fields[j].role != Field::Role::value) continue;
        if (!layout.fields[j].numeric)
            throw input_error(layout.name + " holds text, and should be numbers");
        fields.push_back(j);
    }
    if (layout.rows > most_values / std::max<Index>(1, std::ssize(fields)))
        throw input_error(layout.name + " is too large for an option");
    if (shape != nullptr) {
        *shape = layout.row_shape.empty() ? Shape{std::ssize(fields)} : layout.row_shape;
        shape->insert(shape->begin(), layout.rows);
    }
    return team.communicator().from_root([&] {
        Matrix matrix(layout.rows, std::ssize(fields));
        source->read({{0, layout.rows}, fields, Precision::float64, matrix.data()});
        return matrix;
    });
}

}  // namespace shoal
