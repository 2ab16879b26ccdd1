#include <fmt/format.h>

#include <cmath>
#include <set>

#include "shoal/core/text.hpp"
#include "shoal/methods/bayesnet.hpp"

namespace shoal {

void BeliefNetwork::Variable::serialize(Archive& archive) {
    archive("name", name);
    archive("values", values);
    archive("parents", parents);
    archive("table", table);
}

Index BeliefNetwork::find(const std::string& name) const {
    std::vector<std::string> names;
    for (const Variable& variable : variables) {
        if (variable.name == name) return std::ssize(names);
        names.push_back(variable.name);
    }
    throw input_error(fmt::format("the network has no variable '{}'.{} Its variables are {}", name,
                                  suggestion(name, names), listed(names)));
}

Index BeliefNetwork::row_of(Index variable, std::span<const Index> values) const {
    Index row = 0;
    for (const Index parent : variables[variable].parents) {
        if (values[parent] < 0) return -1;
        row = row * values_of(parent) + values[parent];
    }
    return row;
}

std::vector<Index> BeliefNetwork::causal_order() const {
    std::vector<std::vector<Index>> children(size());
    std::vector<Index> waiting(size());
    std::vector<Index> order;
    for (Index v = 0; v < size(); ++v) {
        for (const Index parent : variables[v].parents) children[parent].push_back(v);
        if ((waiting[v] = std::ssize(variables[v].parents)) == 0) order.push_back(v);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
        for (const Index child : children[order[next]]) {
            if (--waiting[child] == 0) order.push_back(child);
        }
    }
    return order;
}

bool BeliefNetwork::is_sound() const {
    for (const Variable& variable : variables) {
        double rows = 1;
        for (const Index parent : variable.parents) {
            if (parent < 0 || parent >= size()) return false;
            rows *= static_cast<double>(values_of(parent));
        }
        const bool are_shares = std::ranges::all_of(
            variable.table.values(), [](double share) { return share >= 0 && share <= 1; });
        if (variable.table.empty() || !are_shares ||
            static_cast<double>(variable.table.rows()) != rows ||
            variable.table.columns() != std::ssize(variable.values) ||
            std::set(variable.parents.begin(), variable.parents.end()).size() !=
                variable.parents.size())
            return false;
    }
    return size() > 0 && std::ssize(causal_order()) == size();
}

}  // namespace shoal
