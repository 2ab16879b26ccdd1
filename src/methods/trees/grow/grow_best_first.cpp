#include "methods/trees/grow/grow_best_first.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "methods/trees/split/best_splits.hpp"
#include "methods/trees/split/packed_histograms.hpp"
#include "methods/trees/split/thread_shares.hpp"

namespace shoal::trees {
namespace {

/// How much all leaves' histograms may take, if this one's are to be kept. A leaf of few rows is
/// counted afresh sooner than its histograms are fetched from beyond the caches.
Index room_for(const Node& leaf, Index spare_bytes) {
    constexpr Index few_rows = 1024;
    constexpr Index cached_bytes = Index{64} << 20;
    return leaf.count() < few_rows ? std::min(spare_bytes, cached_bytes) : spare_bytes;
}

}  // namespace

BestFirstGrower::BestFirstGrower(const CodedTable& shard, Index spare_bytes, bool uses_all_columns)
    : shard_(shard),
      spare_bytes_(spare_bytes),
      uses_all_columns_(uses_all_columns),
      frame_(shard.frame()),
      columns_(shard.table().columns()) {
    std::iota(columns_.begin(), columns_.end(), 0);
    const Communicator& ranks = shard.table().communicator();
    const Range own = ranks.share_of(std::ssize(columns_));
    for (Index j = own.begin; j < own.end; ++j)
        histogram_bytes_ += 3 * 8 * shard.binning().columns[j].codes();
    histogram_bytes_ = ranks.combined(histogram_bytes_, Communicator::Operation::max);
}

bool BestFirstGrower::has_fine_sums(const Rules& rules) const {
    return rules.classes == 0 && rules.equal_weights &&
           frame_.unit_weight <= 256 * bin_unit_weight(frame_);
}

void BestFirstGrower::choose_splits(const Rules& rules,
                                    std::span<Candidate* const> candidates) const {
    const Team& team = shard_.table().team();
    const std::span<const Index> own_columns = counter_->own_columns();
    std::vector<Split> splits(candidates.size());
    team.run_all(std::ssize(candidates), [&](Index i) {
        const Candidate& candidate = *candidates[i];
        if (!candidate.node.can_split(rules)) return;
        const BinLayout layout(frame_, rules, candidate.node);
        SplitFinder finder(rules, layout, candidate.node.scale);
        finder.consider_all(own_columns, histogram_starts(rules, layout, own_columns).data(),
                            candidate.histograms.value().data());
        splits[i] = finder.best();
    });
    // Lower ranks have lower columns, so the first of equals still wins.
    agree_on_splits(team.communicator(), splits);
    for (std::size_t i = 0; i < splits.size(); ++i) candidates[i]->split = std::move(splits[i]);
}

void BestFirstGrower::OpenLeaves::add(Candidate leaf) {
    if (leaf.split.found()) {
        splittable.emplace(-leaf.split.gain, made);
        unexpanded.emplace(-leaf.split.gain, made);
    }
    by_number.emplace(made++, std::move(leaf));
}

BestFirstGrower::Candidate BestFirstGrower::OpenLeaves::take_best() {
    return std::move(
        by_number.extract(splittable.extract(splittable.begin()).value().second).mapped());
}

/// The leaves to expand now: the best one, and then those whose gain is at least 3/4 of the
/// smallest gain in the previous tree. The list is cut short so that some of the remaining splits
/// are left for these leaves' children.
std::vector<BestFirstGrower::Candidate*> BestFirstGrower::take_likely_splits(
    OpenLeaves& open, Index splits_left) const {
    const Index expanded = std::ssize(open.splittable) - std::ssize(open.unexpanded);
    const Index room = (least_gain_ ? splits_left - splits_left / 8 : splits_left / 2) - expanded;
    const auto next_is_likely = [&] {
        return !open.unexpanded.empty() &&
               -open.unexpanded.begin()->first >= least_gain_.value_or(0) * 0.75;
    };
    std::vector<Candidate*> likely;
    while (likely.empty() ||
           (std::ssize(likely) < std::min(room, counter_->most_at_once()) && next_is_likely()))
        likely.push_back(
            &open.by_number.at(open.unexpanded.extract(open.unexpanded.begin()).value().second));
    return likely;
}

/// Partitions each parent's samples between two children, and finds the children's ranges and
/// totals.
void BestFirstGrower::make_children(const Rules& rules, BareSamples samples,
                                    std::span<Candidate* const> parents) const {
    const Team& team = shard_.table().team();
    std::vector<SharedNode> children;
    for (Candidate* parent : parents) {
        parent->children.resize(2);
        std::tie(parent->children[0].node, parent->children[1].node) =
            apply_split(team, frame_, rules, parent->split, samples, parent->node);
        for (Candidate& child : parent->children) children.push_back({&child.node, samples});
    }
    if (!rules.has_hessians) range_together(team, rules, children);

    std::vector<SharedNode> unknown;
    std::vector<const Node*> their_parents;
    for (Candidate* parent : parents) {
        Node& left = parent->children[0].node;
        Node& right = parent->children[1].node;
        const auto [on_left, on_right] = parent->split.sides;
        if (rules.has_hessians) {
            left.totals = {on_left[0], on_left[2], on_left[1]};
            right.totals = {on_right[0], on_right[2], on_right[1]};
            continue;
        }
        if (!has_fine_sums(rules) || left.scale != parent->node.scale ||
            right.scale != parent->node.scale) {
            unknown.insert(unknown.end(), {{&left, samples}, {&right, samples}});
            their_parents.push_back(&parent->node);
            continue;
        }
        const Index coarseness = frame_.unit_weight / bin_unit_weight(frame_);
        left.totals = {on_left[0], on_left[0] * frame_.unit_weight, on_left[1] * coarseness};
        right.totals = {on_right[0], on_right[0] * frame_.unit_weight, on_right[1] * coarseness};
    }
    if (!unknown.empty()) add_up_together(team, frame_, rules, unknown, their_parents);
}

/// Finds the children's histograms and splits. The first parent is sure to be split, and the others
/// keep their own histograms in case they stay leaves.
void BestFirstGrower::examine_children(const Rules& rules, std::span<Candidate* const> parents) {
    struct Subtraction {
        Candidate* parent;
        Candidate* smaller;
        Candidate* larger;
    };
    std::vector<Subtraction> subtractions;
    std::vector<HistogramCounter::Wanted> wanted;
    std::vector<Candidate*> children;
    for (Candidate* parent : parents) {
        Candidate* smaller = &parent->children.front();
        Candidate* larger = &parent->children.back();
        children.insert(children.end(), {smaller, larger});
        if (smaller->node.count() > larger->node.count()) std::swap(smaller, larger);
        // Integers subtract exactly, if all three nodes count the same things in the same units.
        const bool subtracts = larger->node.can_split(rules) && rules.classes == 0 &&
                               parent->histograms && smaller->node.scale == parent->node.scale &&
                               larger->node.scale == parent->node.scale;
        if (subtracts || smaller->node.can_split(rules))
            wanted.push_back({&smaller->node, &smaller->histograms});
        if (subtracts) {
            subtractions.push_back({parent, smaller, larger});
        } else if (larger->node.can_split(rules)) {
            wanted.push_back({&larger->node, &larger->histograms});
        }
    }
    counter_->count(rules, wanted);
    for (const auto& [parent, smaller, larger] : subtractions) {
        larger->histograms =
            parent == parents.front() ? std::exchange(parent->histograms, {}) : parent->histograms;
        std::vector<Index>& rest = larger->histograms.value();
        std::ranges::transform(rest, smaller->histograms.value(), rest.begin(), std::minus());
    }
    choose_splits(rules, children);
}

Draft BestFirstGrower::grow(const Rules& rules, BareSamples samples, Index count, Index most_leaves,
                            bool keeps_inner, const PreviousTree* previous_tree) {
    const Team& team = shard_.table().team();
    const Frame& frame = frame_;

    Draft draft(keeps_inner);
    Candidate first;
    first.node = root_node(rules, samples, count, 0);
    const std::array root{SharedNode{&first.node, samples}};
    range_together(team, rules, root);
    add_up_together(team, frame, rules, root);
    if (!counter_)
        counter_ = std::make_unique<HistogramCounter>(shard_, rules, first.node, spare_bytes_,
                                                      uses_all_columns_);
    counter_->begin_tree(samples, columns_);
    if (!counter_->counts_own_rows()) previous_tree = nullptr;
    if (most_leaves > 1 && first.node.can_split(rules)) {
        if (previous_tree != nullptr)
            first.histograms = carry_histograms(rules, samples, first.node, *previous_tree);
        if (!first.histograms)
            counter_->count(rules,
                            std::array{HistogramCounter::Wanted{&first.node, &first.histograms}});
        choose_splits(rules, std::array{&first});
    }
    root_scale_ = first.node.scale;
    OpenLeaves open;
    open.add(std::move(first));
    for (Histograms& old : std::exchange(leaf_histograms_, {})) counter_->recycle(std::move(old));
    std::optional<double> least_gain;
    while (open.size() < most_leaves && !open.splittable.empty()) {
        if (open.unexpanded.contains(*open.splittable.begin())) {
            const Index splits_left = most_leaves - open.size();
            const std::vector<Candidate*> parents = take_likely_splits(open, splits_left);
            make_children(rules, samples, parents);
            if (splits_left > 1 || previous_tree != nullptr) examine_children(rules, parents);
        }
        Candidate parent = open.take_best();
        draft.set_split(rules, parent.node, parent.split, parent.children[0].node,
                        parent.children[1].node);
        least_gain = std::min(parent.split.gain, least_gain.value_or(HUGE_VAL));
        for (Candidate& child : parent.children) {
            const Index held = open.size() + 1 + 2 * counter_->most_at_once();
            if (rules.classes > 0 ||
                held * histogram_bytes_ > room_for(child.node, counter_->spare_bytes()))
                child.histograms.reset();
            // A leaf that will hardly be split leaves its memory to the next node, while that is in
            // the cache. Once such a leaf has been split, the last tree is no guide to this one.
            const double hopeless = least_gain_.value_or(0) / 2;
            if (previous_tree == nullptr && child.split.gain < hopeless && least_gain >= hopeless)
                counter_->recycle(std::exchange(child.histograms, {}));
            open.add(std::move(child));
        }
    }

    least_gain_ = least_gain;
    leaves_.clear();
    for (auto& [number, leaf] : open.by_number) {
        draft.set_leaf(rules, leaf.node);
        leaves_.push_back(std::move(leaf.node));
        leaf_histograms_.push_back(std::move(leaf.histograms));
    }
    return draft;
}

}  // namespace shoal::trees
