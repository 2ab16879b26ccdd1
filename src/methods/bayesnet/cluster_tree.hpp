#pragma once

#include "shoal/methods/bayesnet.hpp"

namespace shoal::bayesnet {

/// Sets of variables, joined in a forest such that those with any one variable are connected.
struct ClusterTree {
    struct Cluster {
        std::vector<Index> variables;
        std::vector<Index> separator;  ///< Those that it shares with its parent
        Index parent = -1;             ///< It comes later
    };

    /// A polytree gets a cluster for each variable and one for each family, in linear time.
    /// Messages between those are Pearl's π and λ. Any other graph gets a junction tree, or an
    /// `Error` if that would be too large.
    explicit ClusterTree(const BeliefNetwork& network);

    bool is_polytree = false;
    std::vector<Cluster> clusters;
    std::vector<Index> family_homes;  ///< For each variable, a cluster that has it and its parents
    std::vector<Index> variable_homes;  ///< A small one that has it
};

}  // namespace shoal::bayesnet
