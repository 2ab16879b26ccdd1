#pragma once

#include <cmath>

#include "shoal/methods/hclust.hpp"

namespace shoal::hclust {

using Linkage = HierarchicalClustering::Linkage;

/// The weighted points to agglomerate: rows or preclusters. Every rank has all of them.
struct Leaves {
    Matrix points;
    Vector weights;
};

struct Neighbor {
    double distance = HUGE_VAL;
    Index cluster = -1;

    bool operator<(const Neighbor& other) const {
        return std::pair(distance, cluster) < std::pair(other.distance, other.cluster);
    }
};

/// The clusters not yet merged away, each numbered after one of its leaves. With P ranks, each rank
/// computes the distances to every P-th cluster. `nearest` and `merge` are collective.
class Clusters {
public:
    Clusters() = default;
    Clusters(const Clusters&) = delete;
    Clusters& operator=(const Clusters&) = delete;
    virtual ~Clusters() = default;

    /// The nearest other cluster. Ties go to the lowest number.
    virtual Neighbor nearest(Index cluster) = 0;
    virtual void merge(Index kept, Index gone) = 0;
    /// The height in the dendrogram of a distance that `nearest` gave.
    virtual double height_of(double distance) const = 0;
};

/// Keeps only the centroids: for centroid and Ward linkage.
std::unique_ptr<Clusters> by_centroids(const Team& team, const Leaves& leaves, Linkage linkage);

/// Keeps each rank's columns of the matrix of all distances: for complete and average linkage.
std::unique_ptr<Clusters> by_distance_matrix(const Team& team, const Leaves& leaves,
                                             const Metric& metric, Linkage linkage);

/// For Prim's algorithm: a tree that takes in one leaf after another, and knows the nearest of the
/// rest.
class GrowingTree {
public:
    GrowingTree(const Team& team, const Leaves& leaves, const Metric& metric);
    ~GrowingTree();
    GrowingTree(const GrowingTree&) = delete;
    GrowingTree& operator=(const GrowingTree&) = delete;

    void take(Index leaf);
    /// Collective.
    Neighbor nearest() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace shoal::hclust
