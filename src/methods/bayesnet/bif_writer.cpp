#include <fmt/format.h>

#include "methods/bayesnet/bif.hpp"
#include "methods/bayesnet/bif_tokens.hpp"
#include "shoal/core/text.hpp"

namespace shoal::bayesnet {

namespace {

std::string as_word(const std::string& name) {
    const bool is_plain = !name.empty() && name.find_first_of(bif_signs) == std::string::npos &&
                          name.find_first_of(bif_spaces) == std::string::npos &&
                          !name.starts_with("//") && !name.starts_with("/*");
    return is_plain ? name : '"' + name + '"';
}

std::string as_words(std::vector<std::string> names) {
    for (std::string& name : names) name = as_word(name);
    return join(names, ", ");
}

}  // namespace

std::string setting_of(const BeliefNetwork& network, Index variable, Index row) {
    const std::vector<Index>& parents = network.variables[variable].parents;
    std::vector<std::string> values(parents.size());
    for (Index i = std::ssize(parents) - 1; i >= 0; row /= network.values_of(parents[i--]))
        values[i] = network.variables[parents[i]].values[row % network.values_of(parents[i])];
    return '(' + as_words(values) + ')';
}

std::string to_bif(const BeliefNetwork& network) {
    std::string text = "network unknown {\n}\n";
    for (const BeliefNetwork::Variable& variable : network.variables)
        text +=
            fmt::format("variable {} {{\n  type discrete [ {} ] {{ {} }};\n}}\n",
                        as_word(variable.name), variable.values.size(), as_words(variable.values));
    for (Index v = 0; v < network.size(); ++v) {
        const BeliefNetwork::Variable& variable = network.variables[v];
        std::vector<std::string> parents;
        for (const Index parent : variable.parents)
            parents.push_back(network.variables[parent].name);
        text += fmt::format("probability ( {}{}{} ) {{\n", as_word(variable.name),
                            parents.empty() ? "" : " | ", as_words(parents));
        for (Index row = 0; row < variable.table.rows(); ++row) {
            std::vector<std::string> shares;
            for (const double share : variable.table.row(row))
                shares.push_back(fmt::format("{}", share));
            text +=
                fmt::format("  {} {};\n", parents.empty() ? "table" : setting_of(network, v, row),
                            join(shares, ", "));
        }
        text += "}\n";
    }
    return text;
}

}  // namespace shoal::bayesnet
