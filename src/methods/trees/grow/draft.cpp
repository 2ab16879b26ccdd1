#include "methods/trees/grow/draft.hpp"

#include <cmath>
#include <queue>
#include <utility>

namespace shoal::trees {

void GrownTree::serialize(Archive& archive) {
    archive("tree", tree);
    archive("gains", gains);
    archive("rows", rows);
}

void Draft::set_leaf(const Rules& rules, const Node& node) {
    Entry& entry = entries_[node.number];
    entry.rows = node.count() & ((Index{1} << 55) - 1);
    const auto weight = static_cast<double>(node.weight(rules));
    if (rules.classes == 0) {
        entry.prediction = node.mean();
    } else if (node.least == node.most) {
        entry.prediction = -1 - node.least;
    } else {
        const auto totals = std::span(node.totals).subspan(1);
        const Index row = std::ssize(probabilities_) / rules.classes;
        entry.prediction = static_cast<double>(row);
        entry.misclassified = node.weight(rules) - std::ranges::max(totals);
        for (const Index total : totals)
            probabilities_.push_back(static_cast<double>(total) / weight);
    }
}

void Draft::set_split(const Rules& rules, const Node& node, const Split& split, Node& left,
                      Node& right) {
    if (keeps_inner_) set_leaf(rules, node);
    left.number = std::ssize(entries_);
    right.number = left.number + 1;
    Entry& entry = entries_[node.number];
    entry.column = static_cast<std::int32_t>(split.column);
    entry.child = static_cast<std::int32_t>(left.number);
    entry.gain = split.gain;
    entry.threshold = split.subset.empty() ? split.threshold : static_cast<double>(subsets_.size());
    entry.flags = ((split.missing_left ? Tree::missing_left : 0U) |
                   (split.subset.empty() ? 0U : Tree::by_subset)) &
                  0xffU;
    subsets_.insert(subsets_.end(), split.subset.begin(), split.subset.end());
    entries_.resize(entries_.size() + 2);
}

void Draft::graft(Index number, const Draft& subtree, Index classes) {
    const auto shift = static_cast<std::int32_t>(std::ssize(entries_) - 1);
    const Index rows_before = classes > 0 ? std::ssize(probabilities_) / classes : 0;
    for (std::size_t i = 0; i < subtree.entries_.size(); ++i) {
        Entry entry = subtree.entries_[i];
        entry.child += shift;
        if ((entry.flags & Tree::by_subset) != 0)
            entry.threshold += static_cast<double>(subsets_.size());
        if (classes > 0 && entry.prediction >= 0)
            entry.prediction += static_cast<double>(rows_before);
        (i == 0 ? entries_[number] : entries_.emplace_back()) = entry;
    }
    subsets_.insert(subsets_.end(), subtree.subsets_.begin(), subtree.subsets_.end());
    probabilities_.insert(probabilities_.end(), subtree.probabilities_.begin(),
                          subtree.probabilities_.end());
}

double Draft::saving_of(const Rules& rules, const Entry& split) const {
    if (rules.classes == 0) return split.gain;
    return static_cast<double>(split.misclassified - entries_[split.child].misclassified -
                               entries_[split.child + 1].misclassified);
}

std::vector<Draft::Subtree> Draft::best_subtrees(const Rules& rules) const {
    /// Splits that are pruned together, once alpha passes their mean saving.
    struct Bundle {
        double saving;
        double splits;

        double alpha() const { return saving / splits; }
        bool operator<(const Bundle& other) const { return alpha() < other.alpha(); }
    };
    // A split cannot be pruned before the splits below it, so it absorbs each bundle below it whose
    // alpha is at least its own.
    std::vector<std::priority_queue<Bundle>> below(entries_.size());
    for (Index i = std::ssize(entries_) - 1; i >= 0; --i) {
        const Entry& entry = entries_[i];
        if (entry.column < 0) continue;
        auto bundles = std::move(below[entry.child]);
        auto fewer = std::move(below[entry.child + 1]);
        if (bundles.size() < fewer.size()) std::swap(bundles, fewer);
        for (; !fewer.empty(); fewer.pop()) bundles.push(fewer.top());
        Bundle own{saving_of(rules, entry), 1};
        for (; !bundles.empty() && !(bundles.top() < own); bundles.pop())
            own = {own.saving + bundles.top().saving, own.splits + bundles.top().splits};
        bundles.push(own);
        below[i] = std::move(bundles);
    }
    std::vector<Subtree> subtrees;
    Subtree last{HUGE_VAL, 1, 0};
    for (auto& all = below.front(); !all.empty() && all.top().alpha() > 0; all.pop()) {
        if (all.top().alpha() < last.alpha) subtrees.emplace_back();
        last = {std::min(last.alpha, all.top().alpha()), last.leaves + all.top().splits,
                last.saving + all.top().saving};
        subtrees.back() = last;
    }
    return subtrees;
}

void Draft::prune(const Rules& rules, double alpha) {
    // Children come after their parent, so going backwards meets them first.
    Vector benefit(entries_.size());
    for (Index i = std::ssize(entries_) - 1; i >= 0; --i) {
        Entry& entry = entries_[i];
        if (entry.column < 0) continue;
        benefit[i] = std::max(
            0.0, saving_of(rules, entry) - alpha + benefit[entry.child] + benefit[entry.child + 1]);
        if (benefit[i] == 0) entry.column = -1;
    }
}

GrownTree Draft::finish(const Rules& rules) const {
    GrownTree grown{.gains = Vector(rules.columns())};
    Tree& tree = grown.tree;
    std::vector<std::int32_t> order{0};
    order.reserve(entries_.size());
    tree.reserve(std::ssize(entries_));
    for (std::size_t at = 0; at < order.size(); ++at) {
        const Entry& entry = entries_[order[at]];
        const bool is_leaf = entry.column < 0;
        double value = is_leaf ? entry.prediction : entry.threshold;
        if (is_leaf && rules.classes > 0 && value >= 0) {
            const auto row = probabilities_.begin() + static_cast<Index>(value) * rules.classes;
            const Index rows_before = std::ssize(tree.probabilities) / rules.classes;
            value = static_cast<double>(rows_before);
            tree.probabilities.insert(tree.probabilities.end(), row, row + rules.classes);
        } else if (!is_leaf && (entry.flags & Tree::by_subset) != 0) {
            const auto bits = subsets_.begin() + static_cast<Index>(value);
            value = static_cast<double>(tree.subsets.size());
            tree.subsets.insert(tree.subsets.end(), bits,
                                bits + ceil_div(rules.binning->columns[entry.column].levels(), 8));
        }
        tree.feature.push_back(entry.column);
        tree.child.push_back(is_leaf ? -1 : static_cast<std::int32_t>(order.size()));
        tree.flags.push_back(is_leaf ? 0 : static_cast<std::uint8_t>(entry.flags));
        tree.value.push_back(value);
        if (keeps_inner_) grown.rows.push_back(entry.rows);
        if (is_leaf) continue;
        grown.gains[entry.column] += entry.gain;
        order.insert(order.end(), {entry.child, entry.child + 1});
    }
    return grown;
}

OrderlessSums Draft::gains(const Rules& rules) const {
    OrderlessSums sums(rules.columns());
    for (const Entry& entry : entries_) {
        if (entry.column >= 0) sums.add(entry.column, entry.gain);
    }
    return sums;
}

void Draft::serialize(Archive& archive) {
    // A draft is only sent between the ranks of one job, so its entries can go as raw bytes.
    Array raw(Type::u8, {std::ssize(entries_) * Index{sizeof(Entry)}});
    const auto in_raw = [&] {
        return std::span(reinterpret_cast<Entry*>(raw.bytes().data()),
                         raw.bytes().size() / sizeof(Entry));
    };
    std::ranges::copy(entries_, in_raw().begin());
    archive("entries", raw);
    archive("keeps_inner", keeps_inner_);
    archive("subsets", subsets_);
    archive("probabilities", probabilities_);
    if (archive.loading()) entries_.assign(in_raw().begin(), in_raw().end());
}

namespace {

/// A small node's rows lie far apart in a large frame. Copying them together pays if its subtree
/// will read most columns anyway.
bool is_worth_compacting(const Frame& frame, const Rules& rules, const Node& node) {
    constexpr Index near_cache = Index{512} << 10;
    constexpr Index far_cache = Index{16} << 20;
    const Index bytes = frame.rows * rules.columns() * frame.code_bytes;
    const Index columns_repaid = rules.mtry * (bytes > far_cache ? 32 : 8);
    return node.can_split(rules) && node.count() >= 256 && 8 * node.count() <= frame.rows &&
           bytes > near_cache && rules.columns() <= columns_repaid;
}

void grow_into(Draft& draft, const Frame& frame, const Rules& rules, Sample* samples, Node root);

void grow_compacted(Draft& draft, const Frame& frame, const Rules& rules, Sample* samples,
                    Node node) {
    const std::span<Sample> own(samples + node.samples.begin, node.samples.size());
    const Index n = node.samples.size();
    const Scratch<std::uint32_t> rows(n);
    const Scratch<Index> weights(frame.weights == nullptr ? 0 : n);
    const Scratch<std::byte> copy(n * rules.columns() * frame.code_bytes);
    for (Index i = 0; i < n; ++i)
        rows[i] = std::exchange(own[i].row, static_cast<std::uint32_t>(i));
    for (Index i = 0; i < n && frame.weights != nullptr; ++i) weights[i] = frame.weights[rows[i]];
    frame.copy_codes(rows.first(n), rules.columns(), copy.data());
    Frame compact = frame;
    compact.rows = n;
    compact.codes = copy.data();
    if (frame.weights != nullptr) compact.weights = weights.data();
    grow_into(draft, compact, rules, samples, std::move(node));
}

void grow_into(Draft& draft, const Frame& frame, const Rules& rules, Sample* samples, Node root) {
    std::vector<Node> waiting{std::move(root)};
    while (!waiting.empty()) {
        Node node = std::move(waiting.back());
        waiting.pop_back();
        if (is_worth_compacting(frame, rules, node)) {
            grow_compacted(draft, frame, rules, samples, std::move(node));
            continue;
        }
        const Split split = find_split(frame, rules, samples, node);
        if (!split.found()) {
            draft.set_leaf(rules, node);
            continue;
        }
        auto [left, right] = apply_split(frame, rules, split, samples, node);
        draft.set_split(rules, node, split, left, right);
        add_up_children(frame, rules, samples, node, left, right);
        waiting.push_back(std::move(right));
        waiting.push_back(std::move(left));
    }
}

}  // namespace

Draft grow_subtree(const Frame& frame, const Rules& rules, Sample* samples, Node root,
                   bool keeps_inner) {
    Draft draft(keeps_inner);
    root.number = 0;
    grow_into(draft, frame, rules, samples, std::move(root));
    return draft;
}

}  // namespace shoal::trees
