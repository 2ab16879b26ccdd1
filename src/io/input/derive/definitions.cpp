#include "io/input/derive/definitions.hpp"

#include <fmt/format.h>

#include <functional>
#include <set>
#include <utility>

#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_derived_columns = 1000;

Definition parse_definition(const std::string& text, Definition::From from) {
    const bool is_quoted = text.starts_with('`');
    const std::size_t sign = text.find('=', is_quoted ? text.find('`', 1) : 0);
    std::string name = text.substr(0, sign);
    name.erase(name.find_last_not_of(' ') + 1).erase(0, name.find_first_not_of(' '));
    if (is_quoted && name.ends_with('`')) name = name.substr(1, name.size() - 2);
    // A comparison that lacks its name, such as a>=1 or a==1, has an = too.
    const bool is_comparison =
        sign != std::string::npos && sign > 0 &&
        (text[sign + 1] == '=' || text.find_first_of("<>!", sign - 1) < sign);
    if (sign == std::string::npos || name.empty() || is_comparison)
        throw input_error(fmt::format(
            "--derive takes a name, = and an expression, as in 'colour=u-g', and not '{:.80}'",
            text));
    const char* const option =
        from == Definition::From::options ? "--derive" : "the model derives a column";
    return {composed(name), expression::Syntax({option, text, static_cast<Index>(sign) + 1}), from};
}

/// The names, and all that their definitions need.
std::set<std::string> with_operands(const std::vector<Definition>& definitions,
                                    std::vector<std::string> names) {
    std::set<std::string> needed;
    while (!names.empty()) {
        const std::string name = composed(names.back());
        names.pop_back();
        const auto definition = std::ranges::find(definitions, name, &Definition::name);
        if (definition != definitions.end() && needed.insert(name).second)
            std::ranges::move(definition->syntax.names(), std::back_inserter(names));
    }
    return needed;
}

/// The columns that new rows must have.
std::vector<std::string> inputs_of_model(const Schema& schema) {
    std::vector<std::string> names = schema.names();
    for (const Key& key : schema.keys) {
        if (key.for_model) names.push_back(key.name);
    }
    return names;
}

}  // namespace

std::vector<Definition> parse_definitions(const std::vector<std::string>& texts,
                                          const Schema* model) {
    if (std::ssize(texts) > most_derived_columns)
        throw input_error(fmt::format("--derive is given {}, and the limit is {}",
                                      counted(std::ssize(texts), "time"),
                                      format_count(most_derived_columns)));
    std::vector<Definition> all;
    const auto is_defined = [&](const std::string& name) {
        return std::ranges::count(all, name, &Definition::name) > 0;
    };
    for (const std::string& text : texts) {
        Definition definition = parse_definition(text, Definition::From::options);
        if (is_defined(definition.name))
            throw input_error(fmt::format("--derive defines {} twice", definition.name));
        all.push_back(std::move(definition));
    }
    if (model == nullptr || model->origin.derived.empty()) return all;

    for (const std::string& text : model->origin.derived) {
        Definition definition = parse_definition(text, Definition::From::model);
        if (!is_defined(definition.name)) all.push_back(std::move(definition));
    }
    const std::set<std::string> needed = with_operands(all, inputs_of_model(*model));
    for (Definition& definition : all) {
        if (definition.from == Definition::From::model && !needed.contains(definition.name))
            definition.from = Definition::From::model_target;
    }
    return all;
}

std::vector<std::string> definitions_to_keep(const std::vector<Definition>& definitions,
                                             const Schema& schema) {
    if (definitions.empty()) return {};
    std::vector<std::string> names = inputs_of_model(schema);
    if (schema.target) names.push_back(schema.target->name);
    const std::set<std::string> needed = with_operands(definitions, std::move(names));
    std::vector<std::string> texts;
    for (const Definition& definition : definitions) {
        if (needed.contains(definition.name)) texts.push_back(definition.syntax.spelling().text);
    }
    return texts;
}

std::vector<std::string> features_derived_from(const std::string& column, const Schema& model,
                                               const std::vector<Definition>& definitions) {
    std::set<std::string> affected{composed(column)};
    const auto is_affected = [&](const std::string& name) {
        return affected.contains(composed(name));
    };
    for (std::size_t before = 0; std::exchange(before, affected.size()) != affected.size();) {
        for (const Definition& definition : definitions) {
            if (std::ranges::any_of(definition.syntax.names(), is_affected))
                affected.insert(definition.name);
        }
    }
    affected.erase(composed(column));
    if (affected.empty()) return {};
    std::vector<std::string> names = model.names();
    std::erase_if(names, std::not_fn(is_affected));
    return names;
}

}  // namespace shoal
