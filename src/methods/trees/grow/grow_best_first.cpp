#include "methods/trees/grow/grow_best_first.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "methods/trees/split/best_splits.hpp"
#include "methods/trees/split/packed_histograms.hpp"
#include "methods/trees/split/thread_shares.hpp"
#include "parallel/shares.hpp"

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
      frame_(shard.frame()),
      columns_(shard.table().columns()) {
    std::iota(columns_.begin(), columns_.end(), 0);
    const Range own = shard.table().communicator().share_of(std::ssize(columns_));
    own_columns_ = std::span(columns_).subspan(own.begin, own.size());
    for (const Index j : own_columns_)
        histogram_bytes_ += 3 * 8 * shard.binning().columns[j].codes();
    histogram_bytes_ =
        shard.table().communicator().combined(histogram_bytes_, Communicator::Operation::max);

    // A leaf that is expanded needs the histograms of one child, or of both.
    const Communicator& ranks = shard.table().communicator();
    std::vector<Index> most(ranks.size());
    for (const Index j : columns_) {
        most[part_with(j, ranks.size(), std::ssize(columns_))] +=
            2 * std::max<Index>(3, 1 + shard.table().schema().classes()) *
            shard.binning().columns[j].codes();
    }
    const Index leaf_bytes = DealtSums::bytes_for(std::reduce(most.begin(), most.end()));
    const Index room =
        ranks.combined(std::min(spare_bytes / 4, Index{32} << 20), Communicator::Operation::min);
    most_at_once_ = std::clamp<Index>(room / leaf_bytes, 1, std::max(1, ranks.size() - 1));
    for (Index& sums : most) sums *= most_at_once_;
    sums_.emplace(ranks, most, room);
    spare_bytes_ -= std::min(room, most_at_once_ * leaf_bytes);

    const Index stride = round_up(std::ssize(columns_), 8);
    const Index bytes = shard.table().partition().most_rows() * stride;
    const bool can_pack = frame_.weights == nullptr || shard.table().schema().classes() > 0;
    if (!uses_all_columns || !can_pack || frame_.code_bytes > 1 || 2 * bytes > spare_bytes_) return;
    spare_bytes_ -= bytes;
    codes_by_rows_ = Buffer<std::uint8_t>(frame_.rows * stride + 1, 0);
    constexpr Index strip = 256;
    for (Index first = 0; first < frame_.rows; first += strip) {
        for (const Index j : columns_) {
            for (Index i = first; i < std::min(first + strip, frame_.rows); ++i) {
                codes_by_rows_[i * stride + j] =
                    static_cast<std::uint8_t>(frame_.codes[j * frame_.rows + i]);
            }
        }
    }
    frame_.codes_by_rows = codes_by_rows_.data();
    frame_.row_stride = stride;
}

void BestFirstGrower::use_columns(std::vector<Index> columns) {
    columns_ = std::move(columns);
    const Range own = columns_of(shard_.table().communicator().rank());
    own_columns_ = std::span(columns_).subspan(own.begin, own.size());
}

Range BestFirstGrower::columns_of(int rank) const {
    const Range share = shard_.table().communicator().share_of(shard_.table().columns(), rank);
    return {std::ranges::lower_bound(columns_, share.begin) - columns_.begin(),
            std::ranges::lower_bound(columns_, share.end) - columns_.begin()};
}

bool BestFirstGrower::has_fine_sums(const Rules& rules) const {
    return rules.classes == 0 && rules.equal_weights &&
           frame_.unit_weight <= 256 * bin_unit_weight(frame_);
}

BestFirstGrower::Request BestFirstGrower::request_for(const Rules& rules, Samples samples,
                                                      Candidate& candidate) const {
    const auto add = [this, samples, &node = candidate.node](const BinLayout& layout, Range range,
                                                             auto columns, const Index* starts,
                                                             Index* bins) {
        add_to_histograms(frame_, layout, node.scale, samples, range, columns, starts, bins,
                          Counting::afresh);
    };
    return {{frame_, rules, candidate.node}, candidate.node.samples, add, &candidate.histograms};
}

/// The threads share the columns, or the rows if the columns are too few to keep them all busy.
void BestFirstGrower::fill(const Request& request, const std::vector<Index>& starts,
                           Index* bins) const {
    const Team& team = shard_.table().team();
    const Index count = std::ssize(columns_);
    const Index each = round_up(ceil_div(count, team.threads()), 8);
    constexpr Index most_private_sums = Index{1} << 16;
    if (count < 32 * team.threads() && starts.back() <= most_private_sums &&
        count_runs(team, request.samples.size()) >= ceil_div(count, each)) {
        return sum_over_runs(team, request.samples, starts.back(), bins,
                             [&](Range run, Index* own) {
                                 request.add(request.layout, run, columns_, starts.data(), own);
                             });
    }
    team.run_all(ceil_div(count, each), [&](Index part) {
        const auto columns =
            std::span(columns_).subspan(part * each, std::min(each, count - part * each));
        request.add(request.layout, request.samples, columns, &starts[part * each], bins);
    });
}

void BestFirstGrower::sum_over_ranks(const Rules& rules, std::span<const Request> requests) {
    if (requests.empty()) return;
    const Communicator& ranks = shard_.table().communicator();
    std::vector<std::vector<Index>> starts;
    std::vector<Index> lengths(ranks.size());
    const auto share_in = [&](Index request, int rank) {
        const Range columns = columns_of(rank);
        return Range{starts[request][columns.begin], starts[request][columns.end]};
    };
    for (Index i = 0; i < std::ssize(requests); ++i) {
        starts.push_back(histogram_starts(rules, requests[i].layout, columns_));
        for (int rank = 0; rank < ranks.size(); ++rank) lengths[rank] += share_in(i, rank).size();
    }

    const Index own_sums = lengths[ranks.rank()];
    sums_->begin(std::move(lengths));

    // In a wide table, a copy of the histograms takes a good part of the time to fill them.
    const bool in_place = requests.size() == 1 && sums_->is_contiguous();
    std::vector<Index> ends(ranks.size());
    for (Index i = 0; i < std::ssize(requests); ++i) {
        const Scratch<Index> apart(in_place ? 0 : starts[i].back());
        Index* const bins = in_place ? sums_->terms_for(0) : apart.data();
        fill(requests[i], starts[i], bins);
        for (int rank = 0; rank < ranks.size() && !in_place; ++rank) {
            const Range theirs = share_in(i, rank);
            std::copy_n(&bins[theirs.begin], theirs.size(), sums_->terms_for(rank) + ends[rank]);
            ends[rank] += theirs.size();
        }
    }

    std::vector<Index>& first = requests.front().sums->emplace();
    if (!spent_.empty()) {
        first = std::move(spent_.back());
        spent_.pop_back();
    }
    first.resize(own_sums);
    sums_->finish(first);
    for (Index i = std::ssize(requests) - 1; i > 0; --i) {
        const auto own = first.end() - share_in(i, ranks.rank()).size();
        requests[i].sums->emplace(own, first.end());
        first.erase(own, first.end());
    }
    if (requests.size() > 1) first.shrink_to_fit();
}

void BestFirstGrower::choose_splits(const Rules& rules,
                                    std::span<Candidate* const> candidates) const {
    const Team& team = shard_.table().team();
    std::vector<Split> splits(candidates.size());
    team.run_all(std::ssize(candidates), [&](Index i) {
        const Candidate& candidate = *candidates[i];
        if (!candidate.node.can_split(rules)) return;
        const BinLayout layout(frame_, rules, candidate.node);
        SplitFinder finder(rules, layout, candidate.node.scale);
        finder.consider_all(own_columns_, histogram_starts(rules, layout, own_columns_).data(),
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
           (std::ssize(likely) < std::min(room, most_at_once_) && next_is_likely()))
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
void BestFirstGrower::examine_children(const Rules& rules, Samples samples,
                                       std::span<Candidate* const> parents) {
    struct Subtraction {
        Candidate* parent;
        Candidate* smaller;
        Candidate* larger;
    };
    std::vector<Subtraction> subtractions;
    std::vector<Request> requests;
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
            requests.push_back(request_for(rules, samples, *smaller));
        if (subtracts) {
            subtractions.push_back({parent, smaller, larger});
        } else if (larger->node.can_split(rules)) {
            requests.push_back(request_for(rules, samples, *larger));
        }
    }
    sum_over_ranks(rules, requests);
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
    if (most_leaves > 1 && first.node.can_split(rules)) {
        if (previous_tree != nullptr)
            first.histograms = carry_histograms(rules, samples, first.node, *previous_tree);
        if (!first.histograms)
            sum_over_ranks(rules, std::array{request_for(rules, samples, first)});
        choose_splits(rules, std::array{&first});
    }
    root_scale_ = first.node.scale;
    OpenLeaves open;
    open.add(std::move(first));
    for (Histograms& old : std::exchange(leaf_histograms_, {})) {
        if (old) spent_.push_back(std::move(*old));
    }
    std::optional<double> least_gain;
    while (open.size() < most_leaves && !open.splittable.empty()) {
        if (open.unexpanded.contains(*open.splittable.begin())) {
            const Index splits_left = most_leaves - open.size();
            const std::vector<Candidate*> parents = take_likely_splits(open, splits_left);
            make_children(rules, samples, parents);
            if (splits_left > 1 || previous_tree != nullptr)
                examine_children(rules, samples, parents);
        }
        Candidate parent = open.take_best();
        draft.set_split(rules, parent.node, parent.split, parent.children[0].node,
                        parent.children[1].node);
        least_gain = std::min(parent.split.gain, least_gain.value_or(HUGE_VAL));
        for (Candidate& child : parent.children) {
            const Index held = open.size() + 1 + 2 * most_at_once_;
            if (rules.classes > 0 || held * histogram_bytes_ > room_for(child.node, spare_bytes_))
                child.histograms.reset();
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
