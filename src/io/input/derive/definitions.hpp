#pragma once

#include <map>

#include "expression/syntax.hpp"
#include "shoal/table/schema.hpp"

namespace shoal {

/// A derived column: "NAME=EXPRESSION".
struct Definition {
    std::string name;
    expression::Syntax syntax;

    enum class From : std::uint8_t {
        options,
        model,
        model_target  ///< Only the model's target needs it, and new rows need not have a target
    };
    From from = From::options;
};

/// The fields that some names in a model's expressions stand for, whatever they are called now.
using OperandFields = std::map<std::string, Index>;

/// The columns that the options derive, and those that a model keeps, if there is one. An option's
/// definition replaces the model's of that name. Throws an `Error` for one that does not parse.
std::vector<Definition> parse_definitions(const std::vector<std::string>& texts,
                                          const Schema* model);

/// The texts of those definitions that a model of this schema must keep.
std::vector<std::string> definitions_to_keep(const std::vector<Definition>& definitions,
                                             const Schema& schema);

/// The model's features that are computed from this column, directly or through others.
std::vector<std::string> features_derived_from(const std::string& column, const Schema& model,
                                               const std::vector<Definition>& definitions);

}  // namespace shoal
