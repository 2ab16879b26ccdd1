#pragma once

#include <mutex>
#include <vector>

#include "shoal/parallel/team.hpp"

namespace shoal {

/// Recycles partials between leaves: faulting in new pages costs far more than clearing old ones.
class PartialPool {
public:
    explicit PartialPool(Index size) : size_(size) {}

    Index size() const { return size_; }

    /// All zeros.
    Vector take();
    void give_back(Vector partial);

private:
    Index size_;
    std::mutex mutex_;
    std::vector<Vector> spare_;
};

/// The finished subtrees of the one binary tree over the leaf numbers. A subtree covers 2^h leaves
/// and starts at a multiple of 2^h. Two siblings merge as soon as both are there, and nothing else
/// does, so the order in which subtrees arrive leaves no trace in the result.
class MergeTree {
public:
    struct Node {
        Range leaves;
        Vector partial;
    };

    MergeTree(PartialPool& pool, const Merge& merge) : pool_(pool), merge_(merge) {}

    Vector new_partial() { return pool_.take(); }
    void append(Node node);

    /// In the order of their leaves.
    std::vector<Node> take_nodes();

    /// Merges what is left from the right, as if the missing leaves past the end were empty.
    Vector total();

private:
    void absorb(Node& earlier, Node& later);

    PartialPool& pool_;
    const Merge& merge_;
    std::vector<Node> nodes_;
};

}  // namespace shoal
