#include "io/input/column_requests.hpp"

#include "io/input/join/join.hpp"
#include "io/input/selection.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Every name in the options that could be that of a dataset beside the table.
std::vector<std::string> names_to_look_for(const DataOptions& options,
                                           const std::vector<Definition>& definitions,
                                           const DataUse& use) {
    std::vector<std::string> names{target_name(options, use), options.weights};
    const auto add = [&](std::vector<std::string> more) {
        std::ranges::move(more, std::back_inserter(names));
    };
    if (!options.on.empty()) names.push_back(Join::key_names(options.on).front());
    for (const KeyUse& key : keys_of(use)) names.push_back(key.name);
    for (const std::string& condition : options.where) add(Condition::names_in(condition));
    for (const Definition& definition : definitions) add(definition.syntax.names());
    for (const std::string& entry : options.carry) add(split(entry, ','));
    for (const std::string& entry : options.columns) {
        // A path may be a mask, which does not lie along the rows.
        std::vector<std::string> columns = split(entry, ',');
        std::erase_if(columns, [](const std::string& name) { return name.starts_with('/'); });
        add(std::move(columns));
    }
    std::erase_if(names, [&](const std::string& name) {
        return name.empty() || std::ranges::count(definitions, name, &Definition::name) > 0;
    });
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

/// Asks for date-like columns in the form that the model was fitted on: text, or stored numbers.
void ask_as_fitted(const Schema& model, ColumnRequests& requests) {
    const auto ask = [&](const Column& column, bool is_feature) {
        if (column.is_date()) return;
        if (!column.is_category() || parse_real(column.levels.front()))
            requests.raw_times.push_back(column.name);
        const bool has_own_spelling = column.is_category() &&
                                      WrittenDate::parse(column.levels.front()) &&
                                      !parse_iso_date(column.levels.front());
        if (has_own_spelling || (is_feature && column.is_category()))
            requests.verbatim.push_back(column.name);
    };
    for (const Column& feature : model.features) ask(feature, true);
    for (const Key& key : model.keys) ask(key, false);
    if (model.target) ask(*model.target, false);
}

}  // namespace

ColumnRequests column_requests(const DataOptions& options,
                               const std::vector<Definition>& definitions, const DataUse& use) {
    ColumnRequests requests{.wanted = names_to_look_for(options, definitions, use),
                            .verbatim = options.categorical};
    requests.wants_time = true;  // for reports
    for (const std::string& text : options.where) {
        if (const auto filter = RowFilter::parse(text); filter && filter->has_number())
            requests.raw_times.push_back(filter->column());
    }
    if (use.model == nullptr) return requests;
    const Origin& origin = use.model->origin;
    requests.fitted_grid = origin.grid ? origin.grid : origin.operand_grid;
    ask_as_fitted(*use.model, requests);
    return requests;
}

}  // namespace shoal
