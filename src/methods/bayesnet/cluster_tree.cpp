#include "methods/bayesnet/cluster_tree.hpp"

#include <fmt/format.h>

#include <set>

#include "shoal/core/text.hpp"

namespace shoal::bayesnet {
namespace {

constexpr double most_cluster_entries = 0x1p26;

std::vector<Index> family_of(const BeliefNetwork& network, Index variable) {
    std::vector<Index> family = network.variables[variable].parents;
    family.push_back(variable);
    return family;
}

/// Builds the tree from the factor graph, whose nodes are the variables (0 to n - 1) and their
/// families (n to 2n - 1). Returns false if that graph has a loop, so the network is no polytree.
bool lay_out_polytree(const BeliefNetwork& network, ClusterTree& tree) {
    const Index n = network.size();
    std::vector<std::vector<Index>> links(2 * n);
    for (Index v = 0; v < n; ++v) {
        links[n + v] = family_of(network, v);
        for (const Index member : links[n + v]) links[member].push_back(n + v);
    }
    std::vector<Index> order;
    std::vector<Index> came_from(2 * n, -2);
    for (Index root = 0; root < n; ++root) {
        if (came_from[root] != -2) continue;
        came_from[root] = -1;
        order.push_back(root);
        for (std::size_t next = order.size() - 1; next < order.size(); ++next) {
            for (const Index other : links[order[next]]) {
                if (other == came_from[order[next]]) continue;
                if (came_from[other] != -2) return false;
                came_from[other] = order[next];
                order.push_back(other);
            }
        }
    }
    std::vector<Index> place(2 * n);
    for (Index i = 0; i < 2 * n; ++i) place[order[i]] = 2 * n - 1 - i;
    tree.clusters.resize(2 * n);
    for (Index node = 0; node < 2 * n; ++node) {
        ClusterTree::Cluster& cluster = tree.clusters[place[node]];
        cluster.variables = node < n ? std::vector{node} : links[node];
        if (came_from[node] < 0) continue;
        cluster.parent = place[came_from[node]];
        cluster.separator = {std::min(node, came_from[node])};
    }
    tree.variable_homes.assign(place.begin(), place.begin() + n);
    tree.family_homes.assign(place.begin() + n, place.end());
    return true;
}

/// Variable elimination on the moral graph, in min-fill order: the variable that adds the fewest
/// edges goes first.
class Elimination {
public:
    explicit Elimination(const BeliefNetwork& network)
        : network_(network), neighbors_(network.size()), costs_(network.size()) {
        for (Index v = 0; v < network.size(); ++v) link_all(family_of(network, v));
        for (Index v = 0; v < network.size(); ++v) queue_.insert(costs_[v] = cost_of(v));
    }

    /// Eliminates the next variable. Returns its clique: the variable, and then its neighbours.
    std::vector<Index> next_clique() {
        const Index v = std::get<2>(queue_.extract(queue_.begin()).value());
        std::vector<Index> clique(neighbors_[v].begin(), neighbors_[v].end());
        entries_ += entries_of(v);
        if (entries_ > most_cluster_entries) {
            throw input_error(
                fmt::format("the graph has too many loops for exact beliefs: its junction tree "
                            "needs a clique of {} around {}, "
                            "and passes the limit of {} in all",
                            counted(std::ssize(clique) + 1, "variable"), network_.variables[v].name,
                            counted(static_cast<Index>(most_cluster_entries), "number")));
        }
        for (const Index other : clique) neighbors_[other].erase(v);
        link_all(clique);
        for (const Index other : clique) {
            queue_.erase(costs_[other]);
            queue_.insert(costs_[other] = cost_of(other));
        }
        clique.insert(clique.begin(), v);
        return clique;
    }

private:
    using Cost = std::tuple<Index, double, Index>;

    void link_all(const std::vector<Index>& members) {
        for (const Index a : members) {
            neighbors_[a].insert(members.begin(), members.end());
            neighbors_[a].erase(a);
        }
    }

    double entries_of(Index v) const {
        auto entries = static_cast<double>(network_.values_of(v));
        for (const Index other : neighbors_[v])
            entries *= static_cast<double>(network_.values_of(other));
        return entries;
    }

    Cost cost_of(Index v) const {
        const Index degree = std::ssize(neighbors_[v]);
        if (degree > 32)
            return {degree * degree, HUGE_VAL, v};  // too large a clique to count fill-in for
        Index missing = 0;
        for (const Index a : neighbors_[v])
            missing += std::ranges::count_if(
                neighbors_[v], [&](Index b) { return a < b && !neighbors_[a].contains(b); });
        return {missing, entries_of(v), v};
    }

    const BeliefNetwork& network_;
    std::vector<std::set<Index>> neighbors_;
    std::vector<Cost> costs_;
    std::set<Cost> queue_;
    double entries_ = 0;
};

}  // namespace

ClusterTree::ClusterTree(const BeliefNetwork& network) {
    is_polytree = lay_out_polytree(network, *this);
    if (is_polytree) return;
    Elimination elimination(network);
    variable_homes.resize(network.size());
    for (Index i = 0; i < network.size(); ++i) {
        const std::vector<Index> clique = elimination.next_clique();
        clusters.push_back({clique, {clique.begin() + 1, clique.end()}});
        variable_homes[clique.front()] = i;
    }
    // Of variables that are all adjacent, the first to be eliminated has the others in its clique.
    const auto first_home = [&](const std::vector<Index>& variables) {
        return variables.empty() ? -1
                                 : variable_homes[std::ranges::min(
                                       variables, {}, [&](Index v) { return variable_homes[v]; })];
    };
    for (Cluster& cluster : clusters) cluster.parent = first_home(cluster.separator);
    for (Index v = 0; v < network.size(); ++v)
        family_homes.push_back(first_home(family_of(network, v)));
}

}  // namespace shoal::bayesnet
