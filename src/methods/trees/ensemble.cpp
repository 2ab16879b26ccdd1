#include "methods/trees/ensemble.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <utility>

#include "kernels/columns.hpp"
#include "learn/scores.hpp"

namespace shoal {
namespace trees {
namespace {

const std::vector<Index>& starts_in(const TreeEnsemble& ensemble, std::string_view array) {
    if (array == "subsets") return ensemble.subset_starts;
    return array == "probabilities" ? ensemble.probability_starts : ensemble.node_starts;
}

bool is_sound_in(const TreeEnsemble& ensemble, const Tree& tree, const Schema& schema) {
    std::vector<Index> levels;
    for (const Column& column : schema.features) levels.push_back(std::ssize(column.levels));
    return is_sound(tree, levels, ensemble.start.empty() ? ensemble.classes : 0);
}

/// What a tree takes as a `Walker`.
Index bytes_of_tree(const TreeEnsemble& ensemble, Index t) {
    const auto length = [t](const std::vector<Index>& starts) { return starts[t + 1] - starts[t]; };
    return 40 * length(ensemble.node_starts) + length(ensemble.subset_starts) +
           8 * length(ensemble.probability_starts);
}

/// Applies the trees in their order, a batch at a time, so that the batches change no bit.
class BatchedTrees {
public:
    BatchedTrees(const TreeEnsemble& ensemble, const Schema& schema, Precision precision,
                 Index memory)
        : ensemble_(ensemble), schema_(schema), precision_(precision) {
        Index bytes = 0;
        for (Index t = 0; t < ensemble.trees(); ++t) {
            if (bytes > 0 && bytes + bytes_of_tree(ensemble, t) > memory) {
                starts_.push_back(t);
                bytes = 0;
            }
            bytes += bytes_of_tree(ensemble, t);
        }
        starts_.push_back(ensemble.trees());
    }

    Index batches() const { return std::ssize(starts_) - 1; }

    void load(Index batch) {
        if (std::exchange(loaded_, batch) == batch) return;
        walkers_.clear();
        for (Index t = starts_[batch]; t < starts_[batch + 1]; ++t) {
            Tree tree = read_tree(ensemble_, t);
            if (!is_sound_in(ensemble_, tree, schema_))
                throw input_error(fmt::format(
                    "the model is damaged: the nodes of tree {} do not fit together", t));
            walkers_.emplace_back(std::move(tree)).prepare_for(precision_);
        }
    }

    void apply(const Block& block, double* sums) const {
        const Index n = block.rows();
        const Index width = std::max<Index>(ensemble_.classes, 1);
        const Index scores = std::ssize(ensemble_.start);
        if (loaded_ == 0) {
            std::fill_n(sums, n * width, 0.0);
            for (Index i = 0; i < n; ++i) std::ranges::copy(ensemble_.start, sums + i * width);
        }
        const double share = scores > 0 ? 1 : averaging_share(ensemble_.trees());
        const Scratch<std::int32_t> leaves(n);
        const bool complete = kernels::all_finite(block.features);
        for (Index at = 0; at < std::ssize(walkers_); ++at) {
            walkers_[at].find_leaves(block.features, complete, leaves.data());
            double* first = sums + (scores > 0 ? (starts_[loaded_] + at) % scores : 0);
            for (Index i = 0; i < n; ++i)
                walkers_[at].add_leaf(leaves[i], scores > 0 ? 0 : ensemble_.classes, share,
                                      first + i * width);
        }
        if (loaded_ + 1 < batches()) return;
        for (Index i = 0; i < n * width && scores == 0; ++i)
            sums[i] /= share * static_cast<double>(ensemble_.trees());
        for (Index i = 0; i < n && scores > 0; ++i)
            scores_to_probabilities(sums + i * width, ensemble_.classes);
    }

private:
    const TreeEnsemble& ensemble_;
    const Schema& schema_;
    Precision precision_;
    std::vector<Index> starts_{0};
    Index loaded_ = -1;
    std::vector<Walker> walkers_;
};

}  // namespace

Tree read_tree(const TreeEnsemble& ensemble, Index number) {
    Tree tree;
    Tree::for_each_array(tree, [&]<class T>(const char* name, std::vector<T>& values) {
        const std::vector<Index>& starts = starts_in(ensemble, name);
        values = ensemble.arrays.at(name)
                     .read({starts[number], starts[number + 1]})
                     .template to_vector<T>();
    });
    return tree;
}

void count_tree(TreeEnsemble& ensemble, const Tree& tree) {
    ensemble.node_starts.push_back(ensemble.node_starts.back() + tree.size());
    ensemble.subset_starts.push_back(ensemble.subset_starts.back() + std::ssize(tree.subsets));
    ensemble.probability_starts.push_back(ensemble.probability_starts.back() +
                                          std::ssize(tree.probabilities));
}

void serve_trees_from(TreeEnsemble& ensemble, std::function<Tree(Index)> tree_at) {
    const Tree blank;
    Tree::for_each_array(blank, [&]<class T>(std::string_view name, const std::vector<T>&) {
        const std::vector<Index>& all_starts = starts_in(ensemble, name);
        const auto read = [=, starts = all_starts](Range range) {
            Array slice(type_of<T>(), {range.size()});
            for (Index at = range.begin; at < range.end;) {
                const Index t = std::ranges::upper_bound(starts, at) - starts.begin() - 1;
                const Index count = std::min(range.end, starts[t + 1]) - at;
                const Tree tree = tree_at(t);
                Tree::for_each_array(tree, [&](std::string_view own, const auto& values) {
                    if (own != name) return;
                    std::ranges::copy(
                        std::as_bytes(std::span(values).subspan(at - starts[t], count)),
                        slice.bytes().begin() + (at - range.begin) * Index{sizeof(T)});
                });
                at += count;
            }
            return slice;
        };
        ensemble.arrays[std::string(name)] = {type_of<T>(), all_starts.back(), read};
    });
}

void scores_to_probabilities(double* values, Index classes) {
    if (classes == 0) return;
    if (classes == 2) values[1] = std::exchange(values[0], 0.0);
    softmax(values, classes);
}

double averaging_share(Index count) {
    return 1 / static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

}  // namespace trees

void TreeEnsemble::serialize(Archive& archive) {
    const trees::Tree blank;
    trees::Tree::for_each_array(blank, [&](const std::string& name, const auto&) {
        archive("trees/" + name, arrays[name]);
    });
    archive("trees/node_starts", node_starts);
    archive("trees/subset_starts", subset_starts);
    archive("trees/probability_starts", probability_starts);
    archive("class_count", classes);
    bool boosted = !start.empty();
    archive("boosted", boosted);
    if (boosted) archive("start", start);
    if (boosted && start.empty()) throw input_error("'start' is empty");
    if (archive.loading() ? archive.has("trees/rows") : !node_rows.empty())
        archive("trees/rows", node_rows);
}

bool TreeEnsemble::fits(const Schema& schema) const {
    if (!schema.target || classes != std::ssize(schema.target->levels) ||
        trees() < (start.empty() ? 1 : 0))
        return false;
    if (!start.empty() && std::ssize(start) != (classes > 2 ? classes : 1)) return false;
    if (!node_rows.empty() && std::ssize(node_rows) != node_starts.back()) return false;
    for (const auto& [name, array] : arrays) {
        const std::vector<Index>& starts = trees::starts_in(*this, name);
        if (starts.size() != node_starts.size() || starts.front() != 0 ||
            starts.back() != array.size || !std::ranges::is_sorted(starts))
            return false;
    }
    // The later trees are checked as they are applied, so that a summary need not read them.
    return trees() == 0 || trees::is_sound_in(*this, trees::read_tree(*this, 0), schema);
}

RowMap TreeMethod::predictor(const Model& model, const Schema& schema, Precision precision,
                             Index memory) {
    const auto batched = std::make_shared<trees::BatchedTrees>(model, schema, precision, memory);
    return {
        .outputs = {raw_prediction(model.classes)},
        .apply = [batched](const Block& block,
                           const RowOutputs& out) { batched->apply(block, out.get<double>(0)); },
        .sweeps = batched->batches(),
        .begin_sweep = [batched](Index sweep) { batched->load(sweep); }};
}

}  // namespace shoal
