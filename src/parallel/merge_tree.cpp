#include "parallel/merge_tree.hpp"

#include <algorithm>
#include <utility>

namespace shoal {

Vector PartialPool::take() {
    Vector partial;
    {
        const std::lock_guard lock(mutex_);
        if (!spare_.empty()) {
            partial = std::move(spare_.back());
            spare_.pop_back();
        }
    }
    partial.assign(size_, 0.0);
    return partial;
}

void PartialPool::give_back(Vector partial) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(std::move(partial));
}

void MergeTree::absorb(Node& earlier, Node& later) {
    merge_(earlier.partial, later.partial);
    earlier.leaves.end = later.leaves.end;
    pool_.give_back(std::move(later.partial));
}

void MergeTree::append(Node node) {
    while (true) {
        const Index length = node.leaves.size();
        const Range wanted{node.leaves.begin ^ length, (node.leaves.begin ^ length) + length};
        const auto found = std::ranges::find(nodes_, wanted, &Node::leaves);
        if (found == nodes_.end()) break;
        Node later = std::move(*found);
        nodes_.erase(found);
        if (later.leaves.begin < node.leaves.begin) std::swap(node, later);
        absorb(node, later);
    }
    const auto place = std::ranges::find_if(
        nodes_, [&](const Node& other) { return other.leaves.begin > node.leaves.begin; });
    nodes_.insert(place, std::move(node));
}

std::vector<MergeTree::Node> MergeTree::take_nodes() {
    return std::exchange(nodes_, {});
}

Vector MergeTree::total() {
    if (nodes_.empty()) return new_partial();
    std::vector<Node> nodes = take_nodes();
    for (std::size_t i = nodes.size() - 1; i > 0; --i) absorb(nodes[i - 1], nodes[i]);
    return std::move(nodes.front().partial);
}

}  // namespace shoal
