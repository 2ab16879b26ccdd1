#include "methods/trees/model/model_part.hpp"

#include <fmt/format.h>

#include "kernels/algebra/columns.hpp"
#include "parallel/spread_reading.hpp"

namespace shoal::trees {

void Application::begin(const Block& block, double* states, Index state_size) const {
    const Index first_row = voting.first_row ? voting.first_row(block) : 0;
    std::fill_n(states, block.rows() * state_size, 0.0);
    for (Index i = 0; i < block.rows(); ++i) {
        double* state = states + i * state_size;
        std::ranges::copy(ensemble.start, state);
        if (voting.counts) state[width() + row_number] = static_cast<double>(first_row + i);
    }
}

Index ModelPart::node_bytes(const TreeEnsemble& ensemble) {
    constexpr Index in_walker = 40;
    constexpr Index in_transit = 32;
    return in_walker + (ensemble.arrays.at("feature").is_spread() ? in_transit : 0);
}

void ModelPart::take(Tree nodes, const NodeRun& run) {
    if (!is_sound_in(application_.ensemble, *application_.schema, nodes, run)) {
        throw input_error(fmt::format(
            "the model is damaged: the nodes of tree {} do not fit together", run.trees.begin));
    }
    if (run.is_slice(application_.ensemble)) {
        slice_ = std::move(nodes);
    } else {
        walkers_.emplace_back(std::move(nodes)).prepare_for(application_.precision);
    }
}

void ModelPart::load(const NodeRun& run, const Communicator* ranks) {
    const TreeEnsemble& ensemble = application_.ensemble;
    const Schema& schema = *application_.schema;
    walkers_.clear();
    slice_.reset();
    run_ = run;

    // Nodes that other ranks hold are fetched all at once. Others are read a tree at a time.
    std::optional<Tree> fetched;
    if (ranks != nullptr && ensemble.arrays.at("feature").is_spread()) {
        fetched = read_nodes(ensemble, schema, run, [&](const LongArray& array, Range wanted) {
            return read_together(*ranks, array, wanted);
        });
    }
    if (run.is_slice(ensemble) || run.trees.size() == 1)
        return take(fetched ? std::move(*fetched) : read_nodes(ensemble, schema, run), run);
    for (Index t = run.trees.begin; t < run.trees.end; ++t) {
        take(fetched ? tree_among(ensemble, *fetched, run, t) : read_tree(ensemble, t),
             NodeRun::of_trees(ensemble, {t, t + 1}));
    }
}

/// The sums in a row's state that this tree adds to, or null if the tree has no vote on the row.
double* ModelPart::sums_for(Index tree, double* state) const {
    const Voting& voting = application_.voting;
    if (voting.counts &&
        !voting.counts(tree,
                       static_cast<Index>(state[application_.width() + Application::row_number])))
        return nullptr;
    const Index scores = std::ssize(application_.ensemble.start);
    return state + (scores > 1 ? tree % scores : 0);
}

void ModelPart::apply(const Rows& rows, double* states, Index state_size) const {
    if (slice_) return apply_slice(rows, states, state_size);
    const Index classes = leaf_classes(application_.ensemble);
    const double share = application_.voting.share;
    const Scratch<std::int32_t> leaves(rows.rows());
    const bool complete = !walkers_.empty() && kernels::all_finite(rows);
    for (Index at = 0; at < std::ssize(walkers_) && rows.rows() > 0; ++at) {
        const Walker& walker = walkers_[at];
        const Index tree = run_.trees.begin + at;
        walker.find_leaves(rows, complete, leaves.data());
        if (!application_.voting.counts) {
            double* const first = sums_for(tree, states);
            for (Index i = 0; i < rows.rows(); ++i)
                walker.add_leaf(leaves[i], classes, share, first + i * state_size);
            continue;
        }
        for (Index i = 0; i < rows.rows(); ++i) {
            if (double* sums = sums_for(tree, states + i * state_size))
                walker.add_leaf(leaves[i], classes, share, sums);
        }
    }
}

void ModelPart::apply_slice(const Rows& rows, double* states, Index state_size) const {
    const Tree& slice = slice_.value();
    const Index tree = run_.trees.begin;
    const Index first = run_.nodes.begin - application_.ensemble.node_starts[tree];
    const auto next_node = [&](Index i) -> double& {
        return states[i * state_size + application_.width() + Application::next_node];
    };
    const auto is_here = [&](Index i) {
        return Range{first, first + slice.size()}.contains(static_cast<Index>(next_node(i)));
    };
    std::vector<Index> walking;
    for (Index i = 0; i < rows.rows(); ++i) {
        if (first == 0) next_node(i) = 0;
        if (is_here(i)) walking.push_back(i);
    }

    // All rows take a step in turn, so that their waits for memory overlap.
    while (!walking.empty()) {
        for (const Index i : walking) {
            const Index node = static_cast<Index>(next_node(i)) - first;
            if (const Index column = slice.feature[node]; column >= 0) {
                const bool left =
                    slice.goes_left(slice.flags[node], slice.value[node], rows(i, column));
                next_node(i) = slice.child[node] + (left ? 0 : 1);
                continue;
            }
            if (double* sums = sums_for(tree, states + i * state_size))
                slice.add_leaf(slice.value[node], leaf_classes(application_.ensemble),
                               application_.voting.share, sums);
            next_node(i) = -1;
        }
        std::erase_if(walking, [&](Index i) { return !is_here(i); });
    }
}

}  // namespace shoal::trees
