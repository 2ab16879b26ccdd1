#include "shoal/io/input.hpp"

#include <fmt/format.h>

#include <set>

#include "io/input/describe_columns.hpp"
#include "io/input/file_table.hpp"
#include "io/input/grid_cells.hpp"
#include "io/input/open_columns.hpp"
#include "io/input/survey.hpp"
#include "io/source/copy_fields.hpp"
#include "io/source/open_source.hpp"
#include "shoal/core/text.hpp"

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

/// Rows that are narrow, or over a quarter non-zero, are faster in dense form.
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

std::string why_dense(const SourceLayout& layout, const Selection& selection,
                      const FormatOptions& format, const DataUse& use) {
    if (!format.na.empty()) return "since --na is given";
    if (!stays_sparse(layout, selection))
        return "since over a quarter of their values are not 0, or other columns stand beside them";
    return fmt::format("for {} with these options{}{}", use.user,
                       use.sparse_advice.empty() ? "" : ". ", use.sparse_advice);
}

Index count_kept_rows(const SourceLayout& layout, const Survey& survey, const DataOptions& options,
                      const std::vector<std::string>& unmatched, Input& input) {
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
        throw input_error(fmt::format("no row of {} is left: {}{}", layout.name, listed(reasons),
                                      unmatched.empty() ? "" : ". " + unmatched.front()));
    if (dropped > 0) {
        // Only a missing target deserves a warning: the user asked for the other rows to be
        // dropped.
        (survey.without_target > 0 ? input.warnings : input.notes)
            .push_back(fmt::format("left out {}: {}", counted(dropped, "row"), listed(reasons)));
    }
    return layout.rows - dropped;
}

}  // namespace

Index Input::cache_bytes() const {
    return source->cache_bytes_for(fields_in_use) + level_bytes;
}

Input open_input(Team& team, const std::vector<std::string>& files, DataOptions options,
                 const DataUse& use) {
    const auto open_files = [&](const FormatOptions& format, ColumnRequests columns) {
        return open_source(team, files, format, std::move(columns));
    };
    return open_input_with(team, open_files, std::move(options), use);
}

Input open_input_with(Team& team, const OpenSource& open, DataOptions options, const DataUse& use) {
    if (use.model != nullptr)
        std::ranges::copy(use.model->origin.missing_values, std::back_inserter(options.format.na));
    const FormatOptions& format = options.format;
    OpenColumns columns = open_columns(team, open, options, use);
    Input input{.source = columns.source, .target = options.target};
    const SourceLayout& layout = input.source->layout();
    input.notes = layout.notes;
    input.warnings = layout.warnings;

    Selection& selection = columns.selection;
    if (use.model != nullptr) match_cells(layout, *use.model, selection, input.warnings);
    input.carried = selection.carried;
    const Precision precision = options.precision.value_or(default_precision(layout, selection));
    const Survey survey =
        survey_rows(team, {input.source, selection, format.na}, precision, options, use);
    if (survey.is_sample)
        input.notes.emplace_back(
            "the plan rests on a sample of the rows, which may lack some levels and faults");
    const std::vector<std::string> if_unmatched = selection.warnings_of_sought_texts();
    std::vector<std::string> unmatched;
    for (std::size_t t = 0; t < if_unmatched.size() && !survey.is_sample; ++t) {
        if (survey.matches[t] == 0 && unmatched.size() < 5) unmatched.push_back(if_unmatched[t]);
    }
    std::ranges::copy(unmatched, std::back_inserter(input.warnings));
    input.level_bytes = survey.level_bytes(layout.rows);
    const Index rows = count_kept_rows(layout, survey, options, unmatched, input);
    const Index ignored = use.ignores_weightless ? survey.weightless.value_or(0) : 0;
    if (ignored == rows) throw input_error("no row has a weight above zero");

    Schema schema = use.model != nullptr
                        ? columns_of_model(selection, survey, use, input)
                        : describe_columns(team, selection, survey, options, use, input);
    if (use.model == nullptr) {
        schema.origin.derived = definitions_to_keep(columns.definitions, schema);
        note_operand_cells(layout, schema);
    }
    schema.precision = precision;
    schema.has_terms = layout.has_terms;
    if (use.takes_sparse && format.na.empty() && stays_sparse(layout, selection)) {
        schema.sparse_entries = ceil_div(*layout.sparse_entries, layout.rows);
    } else if (layout.sparse_entries && schema.width() > 4096) {
        input.notes.push_back("the sparse rows are made dense, " +
                              why_dense(layout, selection, format, use));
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
    input.fields_in_use = selection.fields_in_use();
    input.table = std::make_unique<FileTable>(team, schema, reader, rules, rows);
    if (ignored == 0) return input;

    // Which rows of weight 0 can stay depends on the levels, so they can be counted only now.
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

RowMap carried_columns(const Input& input, const std::vector<RowOutput>& outputs, bool may_vary) {
    RowMap map = copy_fields(input.table->team(), input.table->partition(), *input.source,
                             input.carried, may_vary ? Padding::unless_wasteful : Padding::always);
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
