#include "methods/hclust/agglomeration.hpp"

#include <cmath>
#include <queue>

#include "methods/hclust/dendrogram.hpp"

namespace shoal::hclust {
namespace {

/// The merges so far, as a checkpoint saves them. A resumed job replays them, without searching for
/// neighbours again.
struct Merges {
    std::vector<Index> kept;
    std::vector<Index> gone;
    Vector heights;

    // The chain of nearest neighbours, and the distance of each from the one before.
    std::vector<Index> chain;
    Vector links;

    Index size() const { return std::ssize(kept); }

    void serialize(Archive& archive) {
        archive("kept", kept);
        archive("gone", gone);
        archive("heights", heights);
        archive("chain", chain);
        archive("links", links);
    }
};

class Agglomeration {
public:
    Agglomeration(Context& context, Index leaves)
        : leaves_(leaves), loop_(context, "merge", merges_, leaves - 1) {}

    /// Single linkage by Prim's algorithm. Joining each leaf to the one taken just before it, at
    /// its distance from the tree, gives the same dendrogram as the spanning tree's own edges.
    void by_spanning_tree(GrowingTree& tree, const Metric& metric) {
        tree.take(0);
        for (const Index leaf : merges_.gone) tree.take(leaf);
        while (!is_done()) {
            const Neighbor next = checked(tree.nearest());
            tree.take(next.cluster);
            add(merges_.gone.empty() ? 0 : merges_.gone.back(), next.cluster,
                metric.from_reduced(next.distance));
        }
    }

    /// The nearest-neighbour chain algorithm: follows nearest neighbours until two clusters are
    /// each other's, and merges them. It is valid for reducible linkages, under which a merged
    /// cluster is no nearer to a third than the nearer of its parts was.
    void by_chains(Clusters& clusters) {
        repeat_merges(clusters);
        std::vector<Index>& chain = merges_.chain;
        Vector& links = merges_.links;
        while (!is_done()) {
            if (chain.empty()) {
                chain = {0};  // a merge keeps the lower number, so cluster 0 always exists
                links = {HUGE_VAL};
            }
            const Neighbor next = checked(clusters.nearest(chain.back()));
            // Only rounding can make the neighbour a member of the chain other than the previous
            // one.
            const bool is_in_chain = std::ranges::count(chain, next.cluster) > 0;
            if (next.distance < links.back() && !is_in_chain) {
                chain.push_back(next.cluster);
                links.push_back(next.distance);
                continue;
            }
            const Index kept = std::min(chain.back(), chain.end()[-2]);
            const Index gone = std::max(chain.back(), chain.end()[-2]);
            const double height = clusters.height_of(links.back());
            chain.resize(chain.size() - 2);
            links.resize(chain.size());
            clusters.merge(kept, gone);
            add(kept, gone, height);
        }
    }

    /// Always merges the closest pair, for centroid linkage, which is not reducible. The queue has
    /// each cluster's nearest neighbour at the time it searched. The newer cluster of the closest
    /// pair searched when the older already existed, so a stale entry need only be renewed when it
    /// reaches the front.
    void by_closest_pairs(Clusters& clusters) {
        repeat_merges(clusters);
        std::vector<Index> changed_at(leaves_);  // -1 once it is gone
        for (const Index cluster : merges_.gone) changed_at[cluster] = -1;
        using Entry =
            std::tuple<double, Index, Index, Index>;  // distance, the lower, the higher, when
        std::priority_queue<std::pair<Entry, Index>, std::vector<std::pair<Entry, Index>>,
                            std::greater<>>
            queue;
        const auto look = [&](Index cluster) {
            if (is_done()) return;
            const Neighbor near = checked(clusters.nearest(cluster));
            queue.push({{near.distance, std::min(cluster, near.cluster),
                         std::max(cluster, near.cluster), merges_.size()},
                        cluster});
        };
        for (Index cluster = 0; cluster < leaves_; ++cluster) {
            if (changed_at[cluster] == 0) look(cluster);
        }
        while (!is_done()) {
            const auto [distance, kept, gone, when] = queue.top().first;
            const Index owner = queue.top().second;
            queue.pop();
            const auto is_as_it_was = [&, then = when](Index cluster) {
                return changed_at[cluster] >= 0 && changed_at[cluster] <= then;
            };
            if (!is_as_it_was(owner)) continue;
            if (!is_as_it_was(kept + gone - owner)) {
                look(owner);
                continue;
            }
            clusters.merge(kept, gone);
            add(kept, gone, clusters.height_of(distance));
            changed_at[kept] = merges_.size();
            changed_at[gone] = -1;
            look(kept);
        }
    }

    Matrix linkage(bool by_height) const {
        std::vector<Join> joins(merges_.size());
        for (Index i = 0; i < merges_.size(); ++i)
            joins[i] = {merges_.kept[i], merges_.gone[i], merges_.heights[i]};
        if (by_height) std::ranges::stable_sort(joins, {}, &Join::height);
        return linkage_of(joins);
    }

private:
    bool is_done() const { return merges_.size() == leaves_ - 1; }

    static Neighbor checked(const Neighbor& neighbor) {
        if (!std::isfinite(neighbor.distance))
            throw input_error("the distances overflow. Rescale the columns");
        return neighbor;
    }

    void repeat_merges(Clusters& clusters) const {
        for (Index i = 0; i < merges_.size(); ++i) clusters.merge(merges_.kept[i], merges_.gone[i]);
    }

    void add(Index kept, Index gone, double height) {
        merges_.kept.push_back(kept);
        merges_.gone.push_back(gone);
        merges_.heights.push_back(height);
        if (merges_.size() % std::clamp<Index>(leaves_ / 8, 1, 1024) == 0)
            loop_.step(merges_.size());
    }

    Index leaves_;
    Merges merges_;
    Loop loop_;
};

}  // namespace

Matrix agglomerate(Context& context, const Team& team, const Leaves& leaves, Linkage linkage,
                   const Metric& metric) {
    Agglomeration work(context, leaves.points.rows());
    if (linkage == Linkage::single) {
        GrowingTree tree(team, leaves, metric);
        work.by_spanning_tree(tree, metric);
    } else if (linkage == Linkage::centroid) {
        work.by_closest_pairs(*by_centroids(team, leaves, linkage));
    } else {
        work.by_chains(*(linkage == Linkage::ward
                             ? by_centroids(team, leaves, linkage)
                             : by_distance_matrix(team, leaves, metric, linkage)));
    }
    return work.linkage(linkage != Linkage::centroid);
}

}  // namespace shoal::hclust
