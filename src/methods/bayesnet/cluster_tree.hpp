#pragma once

#include "shoal/methods/bayesnet.hpp"

namespace shoal::bayesnet {

/// A forest of clusters of variables with the running intersection property: the clusters that
/// contain any one variable are connected.
struct ClusterTree {
    struct Cluster {
        std::vector<Index> variables;
        std::vector<Index> separator;  ///< The variables shared with the parent
        Index parent = -1;             ///< Later in `clusters` than its child; -1 for a root
    };

    /// A polytree gets a cluster for each variable and one for each family, in linear time.
    /// Messages between those are Pearl's π and λ. Any other graph gets a junction tree, or an
    /// `Error` if that would be too large.
    explicit ClusterTree(const BeliefNetwork& network);

    bool is_polytree = false;
    std::vector<Cluster> clusters;
    /// For each variable, a cluster that contains it and its parents.
    std::vector<Index> family_homes;
    /// For each variable, the cluster in which its evidence is entered and its belief is read.
    std::vector<Index> variable_homes;
};

}  // namespace shoal::bayesnet
