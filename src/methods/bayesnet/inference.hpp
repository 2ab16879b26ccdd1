#pragma once

#include "methods/bayesnet/cluster_tree.hpp"

namespace shoal::bayesnet {

/// Exact beliefs, by messages up and down a cluster tree. It works with logarithms, so that no
/// amount of evidence underflows. The network must outlive it.
class Inference {
public:
    explicit Inference(const BeliefNetwork& network);

    bool is_polytree() const { return tree_.is_polytree; }

    /// The log-probability of `evidence`, which has each variable's value, or -1 if it is
    /// unobserved. Minus infinity if the evidence is impossible.
    double log_probability(std::span<const Index> evidence) const;

    /// Each variable's probabilities, or none if the evidence is impossible.
    std::vector<Vector> beliefs(std::span<const Index> evidence) const;

private:
    struct State;

    /// Calls `use(i, j)` for each entry i of a table over `whole`, where j is its entry in one over
    /// `part`.
    template <class Use>
    void for_each_entry(const std::vector<Index>& whole, const std::vector<Index>& part,
                        Use use) const;
    Vector summed_to(const std::vector<Index>& whole, const Vector& logs,
                     const std::vector<Index>& part) const;
    State collect(std::span<const Index> evidence) const;

    const BeliefNetwork& network_;
    ClusterTree tree_;
    std::vector<Vector> potentials_;
};

}  // namespace shoal::bayesnet
