#include "io/input/selection.hpp"

#include <fmt/format.h>

#include <set>

#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using Names = std::vector<std::string>;

class FieldNames {
public:
    explicit FieldNames(const SourceLayout& layout) : layout_(layout) {}

    bool has(const std::string& name) const { return !look_up(name).empty(); }

    /// The field with this name, or all fields of the bundle with this name.
    std::vector<Index> find(const std::string& name, std::string_view option) const {
        if (std::vector<Index> found = look_up(name); !found.empty()) return found;
        Names known;
        for (const Field& field : layout_.fields) known.push_back(field.name);
        const std::string others =
            layout_.others.empty()
                ? ""
                : ". Datasets with an entry for each row: " + listed(layout_.others);
        throw input_error(fmt::format("{}: {} has no column '{}'.{} Its columns are {}{}", option,
                                      layout_.name, name, suggestion(name, known), listed(known),
                                      others));
    }

    Index find_one(const std::string& name, std::string_view option) const {
        const std::vector<Index> found = find(name, option);
        if (found.size() == 1) return found.front();
        throw input_error(fmt::format("{}: '{}' is {} columns. Name one, such as '{}'", option,
                                      name, found.size(), layout_.fields[found.front()].name));
    }

    /// In the order given, each once. An entry is split at commas unless it is a name as it stands.
    std::vector<Index> find_all(const Names& entries, std::string_view option) const {
        std::vector<Index> all;
        std::set<Index> seen;
        for (const std::string& entry : entries) {
            for (std::string name : has(entry) ? Names{entry} : split(entry, ',')) {
                if (!has(name)) name.erase(0, name.find_first_not_of(' '));
                for (const Index field : find(name, option)) {
                    if (seen.insert(field).second) all.push_back(field);
                }
            }
        }
        return all;
    }

private:
    /// Hashes of names, each with its field, in order. Far smaller and sooner made than a map.
    using Entries = std::vector<std::pair<std::size_t, Index>>;

    /// Of a million columns most jobs name none, so the entries are made when first needed.
    const Entries& entries() const {
        if (!entries_.empty()) return entries_;
        const std::hash<std::string> hash;
        for (Index i = 0; i < std::ssize(layout_.fields); ++i) {
            const Field& field = layout_.fields[i];
            entries_.emplace_back(hash(composed(field.name)), i);
            if (!field.bundle.empty()) entries_.emplace_back(hash(composed(field.bundle.str())), i);
        }
        std::sort(entries_.begin(), entries_.end());
        return entries_;
    }

    /// A name may be typed in another Unicode form than the file has, but the exact one wins.
    std::vector<Index> look_up(const std::string& name) const {
        const std::string plain = composed(name);
        const std::size_t hash = std::hash<std::string>()(plain);
        std::vector<Index> exact;
        std::vector<Index> alike;
        std::vector<Index> bundled;
        for (auto entry =
                 std::lower_bound(entries().begin(), entries().end(), std::pair(hash, Index{0}));
             entry != entries().end() && entry->first == hash; ++entry) {
            const Field& field = layout_.fields[entry->second];
            if (field.name == name) exact = {entry->second};
            if (alike.empty() && composed(field.name) == plain) alike = {entry->second};
            if (field.bundle == name && !name.empty()) bundled.push_back(entry->second);
        }
        return !exact.empty() ? exact : !alike.empty() ? alike : bundled;
    }

    const SourceLayout& layout_;
    mutable Entries entries_;
};

void require_no_doubt(const Field& field) {
    if (!field.doubt.empty()) throw input_error(field.doubt);
}

/// The fields that the options leave as features.
std::vector<Index> candidate_features(const SourceLayout& layout, const FieldNames& names,
                                      const DataOptions& options, const std::set<Index>& taken) {
    std::vector<Index> fields = names.find_all(options.columns, "--columns");
    for (Index i = 0; i < std::ssize(layout.fields) && options.columns.empty(); ++i) {
        if (layout.fields[i].role == Field::Role::value) fields.push_back(i);
    }
    const std::vector<Index> dropped = names.find_all(options.drop, "--drop");
    std::set<Index> left_out(dropped.begin(), dropped.end());
    left_out.insert(taken.begin(), taken.end());
    std::erase_if(fields, [&](Index field) { return left_out.contains(field); });
    return fields;
}

/// The model's features among new data: by name where both have names, and else by position.
std::vector<Index> match_model(const SourceLayout& layout, const FieldNames& names,
                               const Schema& model, const std::vector<Index>& candidates,
                               bool is_chosen) {
    std::vector<Index> fields;
    if (model.named && layout.named) {
        for (const Column& column : model.features)
            fields.push_back(names.find_one(column.name, "the model needs a column"));
        return fields;
    }
    // A table as wide as the training table supplies the same columns, unless the user has chosen
    // columns.
    std::vector<Index> values;
    for (Index i = 0; i < std::ssize(layout.fields); ++i) {
        if (layout.fields[i].role == Field::Role::value) values.push_back(i);
    }
    if (!is_chosen && std::ssize(values) == model.origin.columns) {
        for (const Index place : model.origin.places) fields.push_back(values[place]);
        return fields;
    }
    if (std::ssize(candidates) == model.width()) return candidates;
    throw input_error(fmt::format(
        "{} has {}, but the model was fitted on {}. They are matched by position, since "
        "one side has no names: choose them with --columns or --drop",
        layout.name, counted(std::ssize(candidates), "column"), model.width()));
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

std::vector<KeyUse> keys_of(const DataUse& use) {
    if (use.model == nullptr) return use.keys;
    std::vector<KeyUse> keys;
    for (const Key& key : use.model->keys)
        keys.push_back({"the model needs a column", key.name, Option::ColumnUse::reads});
    return keys;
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

/// For new rows, the target defaults to the model's.
std::string target_name(const DataOptions& options, const DataUse& use) {
    return options.target.empty() && use.model != nullptr && use.model->target
               ? use.model->target->name
               : options.target;
}

/// Every name in the options that could be that of a dataset beside the table.
Names names_to_look_for(const DataOptions& options, const DataUse& use) {
    Names names{target_name(options, use), options.weights};
    for (const KeyUse& key : keys_of(use)) names.push_back(key.name);
    for (const std::string& condition : options.where)
        names.push_back(RowFilter(condition).column());
    for (const Names& list : {options.columns, options.carry}) {
        for (const std::string& entry : list)
            std::ranges::move(split(entry, ','), std::back_inserter(names));
    }
    std::erase(names, "");
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

/// Asks for date-like columns in the form that the model was fitted on: text, or stored numbers.
void ask_as_fitted(const Schema& model, ColumnRequests& requests) {
    const auto ask = [&](const Column& column, bool is_feature) {
        if (column.is_date()) return;
        if (!column.is_category() || parse_real(column.levels.front()))
            requests.raw_times.insert(column.name);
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

ColumnRequests column_requests(const DataOptions& options, const DataUse& use) {
    ColumnRequests requests{.wanted = names_to_look_for(options, use),
                            .verbatim = options.categorical};
    for (const std::string& text : options.where) {
        if (const RowFilter condition(text); condition.has_number())
            requests.raw_times.insert(condition.column());
    }
    if (use.model != nullptr) ask_as_fitted(*use.model, requests);
    return requests;
}

Selection select_fields(const SourceLayout& layout, const DataOptions& options,
                        const DataUse& use) {
    const FieldNames names(layout);
    const std::vector<Index> declared = names.find_all(options.categorical, use.categorical_option);
    const std::set<Index> categorical(declared.begin(), declared.end());
    Selection selection{.carried = names.find_all(options.carry, "--carry")};
    std::set<Index> taken(selection.carried.begin(), selection.carried.end());
    for (Index i = 0; i < std::ssize(layout.fields); ++i) {
        if (layout.fields[i].role == Field::Role::label && !taken.contains(i))
            selection.carried.push_back(i);
    }

    const std::string target = target_name(options, use);
    if (!options.target.empty() || (!target.empty() && names.has(target))) {
        const Index field = *taken.insert(names.find_one(target, "--target")).first;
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
            throw input_error(
                fmt::format("the target {} is text, and a regression needs numbers", target));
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
    for (const std::string& text : options.where) {
        RowFilter condition(text);
        const Index field = names.find_one(condition.column(), "--where");
        if (!categorical.contains(field)) require_no_doubt(layout.fields[field]);
        condition.bind(layout.fields[field]);
        selection.filters.push_back({field, std::move(condition)});
    }

    select_keys(names, options, use, selection, taken);
    std::vector<Index> features = candidate_features(layout, names, options, taken);
    if (use.model != nullptr)
        features = match_model(layout, names, *use.model, features,
                               !options.columns.empty() || !options.drop.empty());
    select_features(layout, std::move(features), categorical, use, selection);
    return selection;
}

}  // namespace shoal
