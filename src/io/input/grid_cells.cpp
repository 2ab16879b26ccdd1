#include "io/input/grid_cells.hpp"

#include "io/input/field_names.hpp"
#include "io/source/grid_match.hpp"
#include "shoal/table/grid.hpp"

namespace shoal {

std::shared_ptr<const Grid> grid_of_features(const SourceLayout& layout,
                                             const Selection& selection) {
    if (!layout.grid) return nullptr;
    std::vector<Index> fields;
    fields.reserve(selection.features.size());
    for (const Selection::Feature& feature : selection.features) fields.push_back(feature.field);
    return layout.grid->with_columns(fields);
}

void match_cells(const SourceLayout& layout, const Schema& model, Selection& selection,
                 std::vector<std::string>& warnings) {
    if (!layout.grid || !model.origin.grid) return;
    const GridMatch match = match_grid(*model.origin.grid, layout);
    for (Index j = 0; j < model.width(); ++j) {
        if (match.fields[j] >= 0) selection.features[j].field = match.fields[j];
    }
    std::ranges::copy(match.warnings, std::back_inserter(warnings));
}

void note_operand_cells(const SourceLayout& layout, Schema& schema) {
    if (!layout.grid) return;
    const FieldNames names(layout);
    Origin& origin = schema.origin;
    std::vector<Index> fields;
    for (const Definition& definition : parse_definitions({}, &schema)) {
        for (const std::string& name : definition.syntax.names()) {
            const Index field = names.find_one(name, "--derive");
            if (layout.grid->cell_of(field) == Grid::no_cell ||
                std::ranges::count(fields, field) > 0)
                continue;
            fields.push_back(field);
            origin.operands.push_back(name);
        }
    }
    origin.operand_grid = layout.grid->with_columns(fields);
}

OperandFields match_operand_cells(const SourceLayout& layout, const Schema* model) {
    if (!layout.grid || model == nullptr || !model->origin.operand_grid) return {};
    const GridMatch match = match_grid(*model->origin.operand_grid, layout);
    OperandFields fields;
    for (std::size_t j = 0; j < match.fields.size(); ++j) {
        if (match.fields[j] >= 0) fields[model->origin.operands[j]] = match.fields[j];
    }
    return fields;
}

}  // namespace shoal
