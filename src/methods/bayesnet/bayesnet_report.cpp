#include <fmt/format.h>

#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/bayesnet.hpp"

namespace shoal {

void BayesNet::summarize(const Model& model, const Schema& /*schema*/, const Record& metrics,
                         Summary& summary) {
    const BeliefNetwork& network = model.network;
    summary.line(fmt::format("A Bayesian network of {}, with the log-likelihood {:.8g}",
                             counted(network.size(), "variable"),
                             metrics.get<double>("log_likelihood")));
    std::vector<Summary::Cells> rows{{"variable", "values", "parents"}};
    for (const BeliefNetwork::Variable& variable :
         std::span(network.variables).first(std::min(network.size(), Summary::most_rows))) {
        std::vector<std::string> parents;
        for (const Index parent : variable.parents)
            parents.push_back(network.variables[parent].name);
        rows.push_back({variable.name, listed(variable.values, 6), listed(parents, 6)});
    }
    summary.line();
    summary.table(rows, "<");
    summary.line("'shoal query' gives its beliefs, and 'shoal export' writes it as a .bif file.");
}

void BayesNet::plot(const Model& model, const Schema& /*schema*/, const Record& metrics,
                    const RowSample& /*sample*/, Plots& plots) {
    constexpr Index most_drawn = 200;
    const BeliefNetwork& network = model.network;
    plots.headline("variables", format_count(network.size()));
    lead_with_likelihood(metrics, plots);
    Diagram graph;
    std::vector<Index> box_of(network.size());
    for (const Index v : network.causal_order()) {
        if ((box_of[v] = std::ssize(graph.boxes)) == most_drawn) break;
        Diagram::Box& box = graph.boxes.emplace_back(
            Diagram::Box{network.variables[v].name, listed(network.variables[v].values, 4)});
        for (const Index parent : network.variables[v].parents)
            box.parents.push_back(box_of[parent]);
    }
    plots.add({"The graph", graph,
               network.size() > most_drawn ? fmt::format("The first {}, causes first.", most_drawn)
                                           : "Arrows lead from parents to children."});
}

}  // namespace shoal
