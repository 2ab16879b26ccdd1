#include "io/input/selection.hpp"

#include <fmt/format.h>

#include <set>

#include "io/input/join/join.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using Names = std::vector<std::string>;
using Patterns = FieldNames::Patterns;

/// The fields that the options leave as features.
std::vector<Index> candidate_features(const SourceLayout& layout, const FieldNames& names,
                                      const DataOptions& options, const std::set<Index>& taken) {
    std::vector<Index> fields = names.find_all(options.columns, "--columns", Patterns::allowed);
    for (Index i = 0; i < std::ssize(layout.fields) && options.columns.empty(); ++i) {
        if (layout.fields[i].role == Field::Role::value || layout.fields[i].is_added())
            fields.push_back(i);
    }
    const std::vector<Index> dropped = names.find_all(options.drop, "--drop", Patterns::allowed);
    std::set<Index> left_out(dropped.begin(), dropped.end());
    left_out.insert(taken.begin(), taken.end());
    std::erase_if(fields, [&](Index field) { return left_out.contains(field); });
    return fields;
}

/// The model's features among new data: by name where both have names, and else by position. A
/// derived or joined column always has a name.
std::vector<Index> match_model(const SourceLayout& layout, const FieldNames& names,
                               const Schema& model, std::vector<Index> candidates, bool is_chosen) {
    const auto by_name = [&](Index j) {
        return names.find_one(model.features[j].name, "the model needs a column");
    };
    std::vector<Index> fields(model.width(), -1);
    if (model.named && layout.named) {
        for (Index j = 0; j < model.width(); ++j) fields[j] = by_name(j);
        return fields;
    }
    std::vector<Index> values;
    std::set<std::string> added;
    for (Index i = 0; i < std::ssize(layout.fields); ++i) {
        if (layout.fields[i].role == Field::Role::value) values.push_back(i);
        if (layout.fields[i].is_added()) added.insert(layout.fields[i].name);
    }
    const std::vector<Index>& places = model.origin.places;
    for (Index j = 0; j < model.width(); ++j) {
        if (added.contains(model.features[j].name) || (!places.empty() && places[j] < 0))
            fields[j] = by_name(j);
    }
    // A table as wide as the training table supplies the same columns, unless the user has chosen
    // columns.
    const bool is_as_fitted = !is_chosen && std::ssize(values) == model.origin.columns;
    std::erase_if(candidates, [&](Index field) { return layout.fields[field].is_added(); });
    const Index unnamed = std::ranges::count(fields, -1);
    if (!is_as_fitted && unnamed > 0 && std::ssize(candidates) != unnamed) {
        throw input_error(fmt::format(
            "{} has {}, but the model was fitted on {}. They are matched by position, since "
            "one side has no names: choose them with --columns or --drop",
            layout.name, counted(std::ssize(candidates), "column"), unnamed));
    }
    auto next = candidates.begin();
    for (Index j = 0; j < model.width(); ++j) {
        if (fields[j] < 0) fields[j] = is_as_fitted ? values[places[j]] : *next++;
    }
    return fields;
}

void require_numbers(const SourceLayout& layout, const Selection& selection,
                     std::string_view user) {
    Names categories;
    for (const Selection::Feature& feature : selection.features) {
        if (feature.is_category) categories.push_back(layout.fields[feature.field].name);
    }
    if (categories.empty()) return;
    throw input_error(fmt::format(
        "{} takes only numbers, and {} has categories: {}. Code them with --step dummies, leave "
        "them out with --drop, or keep them beside the result with --carry",
        user, layout.name, listed(categories)));
}

/// Checks that the field is of the kind, number or date, that the model's column was.
void require_model_kind(const SourceLayout& layout, const Field& field, const Column& column) {
    const bool was_date = column.is_date();
    if (field.numeric && (was_date || !field.date)) return;
    throw input_error(fmt::format("column {} of {} holds {}, but the model has it as a {}",
                                  field.name, layout.name, field.date ? "dates" : "text",
                                  was_date ? "date" : "number"));
}

void select_features(const SourceLayout& layout, std::vector<Index> fields,
                     const std::set<Index>& categorical, const DataUse& use, Selection& selection) {
    if (fields.empty())
        throw input_error(fmt::format("no column of {} is left as a feature", layout.name));
    for (std::size_t j = 0; j < fields.size(); ++j) {
        const Field& field = layout.fields[fields[j]];
        const bool declared = use.model != nullptr ? use.model->features[j].is_category()
                                                   : categorical.contains(fields[j]);
        if (!declared) require_no_doubt(field);
        if (use.model != nullptr && !declared)
            require_model_kind(layout, field, use.model->features[j]);
        selection.features.push_back({fields[j], declared || !field.numeric});
    }
    if (!use.takes_categories) require_numbers(layout, selection, use.user);
}

void select_keys(const FieldNames& names, const DataOptions& options, const DataUse& use,
                 Selection& selection, std::set<Index>& taken) {
    for (const KeyUse& key : keys_of(use)) {
        const Index field = selection.keys.emplace_back(names.find_one(key.name, key.option));
        if (field == selection.target && key.use != Option::ColumnUse::folds) {
            throw input_error(
                fmt::format("{} names the target, which would leak into the features, and which "
                            "new rows do not have",
                            key.option));
        }
        if (key.use != Option::ColumnUse::reads && options.columns.empty()) taken.insert(field);
    }
}

/// The key of a join is no feature, unless --columns has its very name.
void take_join_key(const FieldNames& names, const DataOptions& options, std::set<Index>& taken) {
    if (options.on.empty()) return;
    const std::string key = Join::key_names(options.on).front();
    if (std::ranges::count(names.separated(options.columns), key) == 0)
        taken.insert(Join::find_key(names, key));
}

}  // namespace

std::vector<KeyUse> keys_of(const DataUse& use) {
    if (use.model == nullptr) return use.keys;
    std::vector<KeyUse> keys;
    for (const Key& key : use.model->keys)
        keys.push_back({"the model needs a column", key.name, Option::ColumnUse::reads});
    return keys;
}

std::string target_name(const DataOptions& options, const DataUse& use) {
    return options.target.empty() && use.model != nullptr && use.model->target
               ? use.model->target->name
               : options.target;
}

std::vector<Index> Selection::fields_in_use() const {
    std::vector<Index> fields = carried;
    for (const Feature& feature : features) fields.push_back(feature.field);
    fields.insert(fields.end(), keys.begin(), keys.end());
    if (label) fields.push_back(*label);
    if (weights) fields.push_back(*weights);
    for (const Condition& condition : conditions)
        fields.insert(fields.end(), condition.fields().begin(), condition.fields().end());
    if (!std::ranges::is_sorted(fields)) std::ranges::sort(fields);
    fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
    return fields;
}

std::vector<std::string> Selection::warnings_of_sought_texts() const {
    std::vector<std::string> all;
    for (const Condition& condition : conditions)
        all.insert(all.end(), condition.warnings().begin(), condition.warnings().end());
    return all;
}

Selection select_fields(const SourceLayout& layout, const DataOptions& options,
                        const DataUse& use) {
    const FieldNames names(layout);
    const std::vector<Index> declared = names.find_all(options.categorical, use.categorical_option);
    const std::set<Index> categorical(declared.begin(), declared.end());
    Selection selection{.carried = names.find_all(options.carry, "--carry", Patterns::allowed)};
    std::set<Index> taken(selection.carried.begin(), selection.carried.end());
    for (Index i = 0; i < std::ssize(layout.fields); ++i) {
        if (layout.fields[i].role == Field::Role::label && !taken.contains(i))
            selection.carried.push_back(i);
    }

    const std::string target = target_name(options, use);
    if (!options.target.empty() || (!target.empty() && names.has(target))) {
        const Index field = *taken.insert(names.find_one(target, "--target")).first;
        selection.label = field;
        const bool is_modelled = use.model != nullptr && use.model->target;
        selection.categorical_target =
            is_modelled
                ? use.model->target->is_category()
                : categorical.contains(field) || options.task == DataOptions::Task::classification;
        if (use.needs_target || is_modelled) selection.target = field;
        if (selection.target && !selection.categorical_target)
            require_no_doubt(layout.fields[field]);
        if (selection.target && !layout.fields[field].numeric &&
            (is_modelled ? !selection.categorical_target
                         : options.task == DataOptions::Task::regression)) {
            throw input_error(fmt::format("the target {} is text, and a regression needs numbers{}",
                                          target,
                                          is_modelled ? ""
                                                      : ". Text is classes to logistic, to forest, "
                                                        "and to boosting without --objective"));
        }
    } else if (use.needs_target) {
        Names choices = layout.others;
        for (const Field& field : layout.fields) choices.push_back(field.name);
        throw input_error(
            fmt::format("{} needs --target, the column or dataset to predict: one of {}", use.user,
                        listed(choices)));
    }
    if (!options.weights.empty()) {
        selection.weights = *taken.insert(names.find_one(options.weights, "--weights")).first;
        require_no_doubt(layout.fields[*selection.weights]);
        if (!layout.fields[*selection.weights].numeric)
            throw input_error(fmt::format("--weights: {} is text", options.weights));
    }
    const MissingValues missing(options.format.na);
    for (const std::string& text : options.where)
        selection.conditions.emplace_back(text, names, categorical, missing);

    take_join_key(names, options, taken);
    select_keys(names, options, use, selection, taken);
    std::vector<Index> features = candidate_features(layout, names, options, taken);
    if (use.model != nullptr)
        features = match_model(layout, names, *use.model, std::move(features),
                               !options.columns.empty() || !options.drop.empty());
    select_features(layout, std::move(features), categorical, use, selection);
    return selection;
}

}  // namespace shoal
