#include "methods/bayesnet/inference.hpp"

#include <cmath>

#include "learn/scores.hpp"

namespace shoal::bayesnet {
namespace {

Index entries_over(const BeliefNetwork& network, const std::vector<Index>& variables) {
    Index entries = 1;
    for (const Index v : variables) entries *= network.values_of(v);
    return entries;
}

}  // namespace

struct Inference::State {
    std::vector<Vector> potentials;
    std::vector<Vector> sent_up;
    double log_probability = 0;
};

template <class Use>
void Inference::for_each_entry(const std::vector<Index>& whole, const std::vector<Index>& part,
                               Use use) const {
    std::vector<Index> strides(whole.size());
    for (Index i = std::ssize(part) - 1, stride = 1; i >= 0;
         stride *= network_.values_of(part[i--]))
        strides[std::ranges::find(whole, part[i]) - whole.begin()] = stride;
    std::vector<Index> digits(whole.size());
    const Index entries = entries_over(network_, whole);
    for (Index entry = 0, inner = 0; entry < entries; ++entry) {
        use(entry, inner);
        for (Index i = std::ssize(whole) - 1; i >= 0; --i) {
            inner += strides[i];
            if (++digits[i] < network_.values_of(whole[i])) break;
            inner -= strides[i] * std::exchange(digits[i], 0);
        }
    }
}

Vector Inference::summed_to(const std::vector<Index>& whole, const Vector& logs,
                            const std::vector<Index>& part) const {
    Vector tops(entries_over(network_, part), -HUGE_VAL);
    Vector sums(tops.size());
    for_each_entry(whole, part, [&](Index i, Index j) { tops[j] = std::max(tops[j], logs[i]); });
    for_each_entry(whole, part, [&](Index i, Index j) {
        sums[j] += std::isinf(logs[i]) ? 0 : std::exp(logs[i] - tops[j]);
    });
    for (std::size_t j = 0; j < tops.size(); ++j) tops[j] += std::log(sums[j]);
    return tops;
}

Inference::Inference(const BeliefNetwork& network) : network_(network), tree_(network) {
    for (const ClusterTree::Cluster& cluster : tree_.clusters)
        potentials_.emplace_back(entries_over(network, cluster.variables));
    for (Index v = 0; v < network.size(); ++v) {
        std::vector<Index> family = network.variables[v].parents;
        family.push_back(v);
        const Index home = tree_.family_homes[v];
        for_each_entry(tree_.clusters[home].variables, family, [&](Index i, Index j) {
            potentials_[home][i] += std::log(network.variables[v].table.data()[j]);
        });
    }
}

Inference::State Inference::collect(std::span<const Index> evidence) const {
    State state{potentials_};
    for (Index v = 0; v < network_.size(); ++v) {
        if (evidence[v] < 0) continue;
        const Index home = tree_.variable_homes[v];
        for_each_entry(tree_.clusters[home].variables, {v}, [&](Index i, Index value) {
            if (value != evidence[v]) state.potentials[home][i] = -HUGE_VAL;
        });
    }
    for (std::size_t c = 0; c < tree_.clusters.size(); ++c) {
        const ClusterTree::Cluster& cluster = tree_.clusters[c];
        Vector& message = state.sent_up.emplace_back(
            summed_to(cluster.variables, state.potentials[c], cluster.separator));
        // Normalise the message, so that it keeps its digits. The factor goes into the total.
        const double top = std::ranges::max(message);
        state.log_probability += top;
        if (std::isinf(top)) break;
        for (double& value : message) value -= top;
        if (cluster.parent < 0) continue;
        for_each_entry(
            tree_.clusters[cluster.parent].variables, cluster.separator,
            [&](Index i, Index j) { state.potentials[cluster.parent][i] += message[j]; });
    }
    return state;
}

double Inference::log_probability(std::span<const Index> evidence) const {
    return collect(evidence).log_probability;
}

std::vector<Vector> Inference::beliefs(std::span<const Index> evidence) const {
    State state = collect(evidence);
    if (std::isinf(state.log_probability)) return {};
    for (Index c = std::ssize(tree_.clusters) - 1; c >= 0; --c) {
        const ClusterTree::Cluster& cluster = tree_.clusters[c];
        if (cluster.parent < 0) continue;
        // The downward message is the parent's marginal, divided by this cluster's upward message.
        const Vector known = summed_to(tree_.clusters[cluster.parent].variables,
                                       state.potentials[cluster.parent], cluster.separator);
        const double top = std::ranges::max(known);
        for_each_entry(cluster.variables, cluster.separator, [&](Index i, Index j) {
            state.potentials[c][i] +=
                std::isinf(known[j]) ? known[j] : known[j] - top - state.sent_up[c][j];
        });
    }
    std::vector<Vector> all(network_.size());
    for (Index v = 0; v < network_.size(); ++v) {
        const Index home = tree_.variable_homes[v];
        all[v] = summed_to(tree_.clusters[home].variables, state.potentials[home], {v});
        softmax(all[v].data(), network_.values_of(v));
    }
    return all;
}

}  // namespace shoal::bayesnet
