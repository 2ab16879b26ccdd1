#include "io/input/grid_cells.hpp"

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

}  // namespace shoal
