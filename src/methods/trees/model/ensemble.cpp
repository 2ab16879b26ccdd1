#include "methods/trees/model/ensemble.hpp"

#include <bit>
#include <cmath>
#include <mutex>
#include <utility>

#include "learn/scores.hpp"
#include "methods/trees/data/level_encoding.hpp"

namespace shoal {
namespace trees {
namespace {

/// The ranges of `subsets` and of `probabilities` that a slice's nodes point to. The last two
/// arguments are the lengths of those arrays in the slice's tree. A pointer beyond them is ignored
/// here, so that `is_sound` later rejects it.
std::pair<Range, Range> pointed_to(const Tree& slice, const Schema& schema, Index classes,
                                   Index subset_bytes, Index probabilities) {
    Range subsets{subset_bytes, 0};
    Range shares{probabilities, 0};
    const auto widen = [](Range& range, double first, Index length, Index limit) {
        if (!(first >= 0 && first + static_cast<double>(length) <= static_cast<double>(limit)))
            return;
        range = {std::min(range.begin, static_cast<Index>(first)),
                 std::max(range.end, static_cast<Index>(first) + length)};
    };
    for (Index node = 0; node < slice.size(); ++node) {
        if (slice.has_subset(node) && slice.feature[node] < schema.width()) {
            const Index levels = std::ssize(schema.features[slice.feature[node]].levels);
            widen(subsets, slice.value[node], ceil_div(levels, 8), subset_bytes);
        } else if (slice.has_probabilities(node, classes)) {
            widen(shares, std::floor(slice.value[node]) * static_cast<double>(classes), classes,
                  probabilities);
        }
    }
    return {subsets.empty() ? Range() : subsets, shares.empty() ? Range() : shares};
}

/// Caches the tree that was requested last, since one tree is read in many pieces.
class LastTree {
public:
    explicit LastTree(std::function<Tree(Index)> tree_at) : tree_at_(std::move(tree_at)) {}

    std::shared_ptr<const Tree> at(Index number) {
        const std::lock_guard lock(mutex_);
        if (number != number_) tree_ = std::make_shared<const Tree>(tree_at_(number));
        number_ = number;
        return tree_;
    }

private:
    std::function<Tree(Index)> tree_at_;
    std::mutex mutex_;
    Index number_ = -1;
    std::shared_ptr<const Tree> tree_;
};

}  // namespace

const std::vector<Index>& starts_in(const TreeEnsemble& ensemble, std::string_view array) {
    if (array == "subsets") return ensemble.subset_starts;
    return array == "probabilities" ? ensemble.probability_starts : ensemble.node_starts;
}

Tree read_nodes(const TreeEnsemble& ensemble, const Schema& schema, const NodeRun& run,
                const ArrayReader& read) {
    const auto fill = [&]<class T>(const char* name, Range range, std::vector<T>& values) {
        const LongArray& array = ensemble.arrays.at(name);
        values = (read ? read(array, range) : array.read(range)).template to_vector<T>();
    };
    Tree tree;
    fill("feature", run.nodes, tree.feature);
    fill("child", run.nodes, tree.child);
    fill("flags", run.nodes, tree.flags);
    fill("value", run.nodes, tree.value);

    Range subsets{ensemble.subset_starts[run.trees.begin], ensemble.subset_starts[run.trees.end]};
    Range shares{ensemble.probability_starts[run.trees.begin],
                 ensemble.probability_starts[run.trees.end]};
    if (run.is_slice(ensemble)) {
        const Index classes = leaf_classes(ensemble);
        const auto [own_subsets, own_shares] =
            pointed_to(tree, schema, classes, subsets.size(), shares.size());
        tree.shift_pointers(-own_subsets.begin, -own_shares.begin / std::max<Index>(classes, 1),
                            classes);
        subsets = {subsets.begin + own_subsets.begin, subsets.begin + own_subsets.end};
        shares = {shares.begin + own_shares.begin, shares.begin + own_shares.end};
    }
    fill("subsets", subsets, tree.subsets);
    fill("probabilities", shares, tree.probabilities);
    return tree;
}

Tree tree_among(const TreeEnsemble& ensemble, const Tree& nodes, const NodeRun& run, Index number) {
    const auto part = [&]<class T>(const std::vector<T>& all, const std::vector<Index>& starts) {
        const auto first = all.begin() + (starts[number] - starts[run.trees.begin]);
        return std::vector<T>(first, first + (starts[number + 1] - starts[number]));
    };
    return {part(nodes.feature, ensemble.node_starts),
            part(nodes.child, ensemble.node_starts),
            part(nodes.flags, ensemble.node_starts),
            part(nodes.value, ensemble.node_starts),
            part(nodes.subsets, ensemble.subset_starts),
            part(nodes.probabilities, ensemble.probability_starts)};
}

bool is_sound_in(const TreeEnsemble& ensemble, const Schema& schema, const Tree& nodes,
                 const NodeRun& run) {
    std::vector<Index> levels;
    for (const Column& column : schema.features) levels.push_back(std::ssize(column.levels));
    const Range whole = NodeRun::of_trees(ensemble, run.trees).nodes;
    return is_sound(nodes, levels, leaf_classes(ensemble), run.nodes.begin - whole.begin,
                    whole.size());
}

Tree read_tree(const TreeEnsemble& ensemble, Index number) {
    return read_nodes(ensemble, {}, NodeRun::of_trees(ensemble, {number, number + 1}));
}

void count_tree(TreeEnsemble& ensemble, Index nodes, Index subset_bytes, Index probabilities) {
    ensemble.node_starts.push_back(ensemble.node_starts.back() + nodes);
    ensemble.subset_starts.push_back(ensemble.subset_starts.back() + subset_bytes);
    ensemble.probability_starts.push_back(ensemble.probability_starts.back() + probabilities);
}

void serve_trees_from(TreeEnsemble& ensemble, std::function<Tree(Index)> tree_at) {
    const auto trees = std::make_shared<LastTree>(std::move(tree_at));
    const Tree blank;
    Tree::for_each_array(blank, [&]<class T>(std::string_view name, const std::vector<T>&) {
        const std::vector<Index>& all_starts = starts_in(ensemble, name);
        const auto read = [=, starts = all_starts](Range range) {
            Array slice(type_of<T>(), {range.size()});
            for (Index at = range.begin; at < range.end;) {
                const Index t = std::ranges::upper_bound(starts, at) - starts.begin() - 1;
                const Index count = std::min(range.end, starts[t + 1]) - at;
                Tree::for_each_array(*trees->at(t), [&](std::string_view own, const auto& values) {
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

void scores_to_predictions(const TreeEnsemble& ensemble, double* values, Index rows) {
    if (ensemble.objective.kind == Objective::Kind::poisson)
        std::transform(values, values + rows, values, [](double score) { return std::exp(score); });
    for (Index i = 0; i < rows && ensemble.classes > 0; ++i)
        scores_to_probabilities(values + i * ensemble.classes, ensemble.classes);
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
    archive.optional("trees/rows", node_rows);
    archive.optional("encodings", encodings);
    std::string loss = objective == Objective() ? "" : objective.text();
    archive.optional("objective", loss);
    if (archive.loading() && !loss.empty()) objective = Objective::parse(loss);
}

bool TreeEnsemble::fits(const Schema& schema) const {
    if (!schema.target || classes != std::ssize(schema.target->levels) ||
        trees() < (start.empty() ? 1 : 0))
        return false;
    if (!trees::encodings_fit(encodings, schema)) return false;
    if (!start.empty() && std::ssize(start) != (classes > 2 ? classes : 1)) return false;
    if (objective != Objective() && (start.empty() || classes > 0)) return false;
    if (!node_rows.empty() && std::ssize(node_rows) != node_starts.back()) return false;
    for (const auto& [name, array] : arrays) {
        const std::vector<Index>& starts = trees::starts_in(*this, name);
        if (starts.size() != node_starts.size() || starts.front() != 0 ||
            starts.back() != array.size || !std::ranges::is_sorted(starts))
            return false;
    }
    if (trees() == 0 || arrays.at("feature").is_spread()) return true;
    // Only the top of the first tree is checked here. The rest is checked as it is applied, so that
    // no rank has to read the whole model. A single decision tree is checked in full, because its
    // summary walks it.
    constexpr Index checked_nodes = Index{1} << 16;
    const trees::NodeRun first{
        {0, 1}, {0, node_rows.empty() ? std::min(node_starts[1], checked_nodes) : node_starts[1]}};
    const Schema seen = trees::encoded_schema(schema, encodings);
    return trees::is_sound_in(*this, seen, trees::read_nodes(*this, seen, first), first);
}

}  // namespace shoal
