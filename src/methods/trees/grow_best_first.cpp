#include "methods/trees/grow_best_first.hpp"

#include <array>
#include <cstring>
#include <numeric>
#include <utility>

namespace shoal::trees {
namespace {

/// A rank's best split of one candidate, as it travels. Its subset follows it. This happens at
/// every split, where an archive would cost more than the message.
struct Offer {
    Index candidate;
    Index column;
    double gain;
    double threshold;
    double score;
    Index missing_left;
    Index subset_bytes;
    std::array<Index, 4> sides;
};

void append_offer(Index candidate, const Split& split, Bytes& message) {
    if (!split.found()) return;
    const Offer offer{candidate,
                      split.column,
                      split.gain,
                      split.threshold,
                      split.score,
                      split.missing_left ? 1 : 0,
                      std::ssize(split.subset),
                      split.sides};
    std::ranges::copy(std::as_bytes(std::span(&offer, 1)), std::back_inserter(message));
    std::ranges::copy(std::as_bytes(std::span(split.subset)), std::back_inserter(message));
}

std::pair<Index, Split> take_offer(std::span<const std::byte>& message) {
    Offer offer{};
    std::memcpy(&offer, message.data(), sizeof(offer));
    const auto* subset = reinterpret_cast<const std::uint8_t*>(message.data() + sizeof(offer));
    message = message.subspan(sizeof(offer) + offer.subset_bytes);
    return {offer.candidate,
            {offer.column,
             offer.gain,
             offer.threshold,
             offer.score,
             offer.missing_left != 0,
             {subset, subset + offer.subset_bytes},
             offer.sides}};
}

}  // namespace

BestFirstGrower::BestFirstGrower(const CodedTable& shard, Index spare_bytes)
    : shard_(shard),
      spare_bytes_(spare_bytes),
      frame_(shard.frame()),
      all_columns_(shard.table().columns()) {
    std::iota(all_columns_.begin(), all_columns_.end(), 0);
    const Range own = shard.table().communicator().share_of(std::ssize(all_columns_));
    own_columns_ = std::span(all_columns_).subspan(own.begin, own.size());
    for (const Index j : own_columns_)
        histogram_bytes_ += 3 * 8 * shard.binning().columns[j].codes();
    histogram_bytes_ =
        shard.table().communicator().combined(histogram_bytes_, Communicator::Operation::max);

    const Index stride = round_up(std::ssize(all_columns_), 8);
    const Index bytes = shard.table().partition().most_rows() * stride;
    if (frame_.code_bytes > 1 || frame_.weights != nullptr || 2 * bytes > spare_bytes) return;
    spare_bytes_ -= bytes;
    codes_by_rows_ = Buffer<std::uint8_t>(frame_.rows * stride + 1, 0);
    constexpr Index strip = 256;
    for (Index first = 0; first < frame_.rows; first += strip) {
        for (const Index j : all_columns_) {
            for (Index i = first; i < std::min(first + strip, frame_.rows); ++i) {
                codes_by_rows_[i * stride + j] =
                    static_cast<std::uint8_t>(frame_.codes[j * frame_.rows + i]);
            }
        }
    }
    frame_.codes_by_rows = codes_by_rows_.data();
    frame_.row_stride = stride;
}

bool BestFirstGrower::has_fine_sums(const Rules& rules) const {
    return rules.classes == 0 && rules.equal_weights &&
           frame_.unit_weight <= 256 * bin_unit_weight(frame_);
}

BestFirstGrower::Histograms BestFirstGrower::sum_over_ranks(const Rules& rules,
                                                            const BinLayout& layout,
                                                            const AddSamples& add) {
    const Team& team = shard_.table().team();
    const Communicator& ranks = team.communicator();
    const std::vector<Index> starts = histogram_starts(rules, layout, all_columns_);
    const Scratch<Index> bins(starts.back(), 0);
    const Index each = round_up(ceil_div(rules.columns(), team.threads()), 8);
    team.run_all(ceil_div(rules.columns(), each), [&](Index part) {
        const auto columns =
            std::span(all_columns_)
                .subspan(part * each, std::min(each, rules.columns() - part * each));
        add(columns, &starts[part * each], bins.data());
    });

    std::vector<Index> lengths(ranks.size());
    for (int rank = 0; rank < ranks.size(); ++rank) {
        const Range columns = ranks.share_of(rules.columns(), rank);
        lengths[rank] = starts[columns.end] - starts[columns.begin];
    }
    std::vector<Index> own;
    if (!spent_.empty()) {
        own = std::move(spent_.back());
        spent_.pop_back();
    }
    own.resize(lengths[ranks.rank()]);
    ranks.sum_and_deal(bins.first(starts.back()), lengths, own);
    return own;
}

BestFirstGrower::Histograms BestFirstGrower::sum_histograms(const Rules& rules, Samples samples,
                                                            const Node& node) {
    const BinLayout layout(frame_, rules, node);
    return sum_over_ranks(rules, layout, [&](auto columns, const Index* starts, Index* bins) {
        add_to_histograms(frame_, layout, node.scale, samples, node.samples, columns, starts, bins);
    });
}

void BestFirstGrower::choose_splits(const Rules& rules,
                                    std::span<Candidate* const> candidates) const {
    const Team& team = shard_.table().team();
    team.run_all(std::ssize(candidates), [&](Index i) {
        Candidate& candidate = *candidates[i];
        if (!candidate.node.can_split(rules)) return;
        const BinLayout layout(frame_, rules, candidate.node);
        SplitFinder finder(rules, layout, candidate.node.scale);
        finder.consider_all(own_columns_, histogram_starts(rules, layout, own_columns_).data(),
                            candidate.histograms.value().data());
        candidate.split = finder.best();
    });

    // Lower ranks have lower columns, so the first of equals still wins.
    Bytes offers;
    for (Index i = 0; i < std::ssize(candidates); ++i)
        append_offer(i, std::exchange(candidates[i]->split, {}), offers);
    offers = team.communicator().concatenate(offers);
    for (std::span<const std::byte> rest = offers; !rest.empty();) {
        auto [i, split] = take_offer(rest);
        Split& best = candidates[i]->split;
        if (!best.found() || split.score > best.score) best = std::move(split);
    }
}

void BestFirstGrower::measure(const Rules& rules, Samples samples, const Candidate& parent,
                              Node& left, Node& right) const {
    const Team& team = shard_.table().team();
    const std::array both{SharedNode{&left, samples}, SharedNode{&right, samples}};
    range_together(team, rules, both);
    const bool are_known =
        has_fine_sums(rules) && left.scale == parent.node.scale && right.scale == parent.node.scale;
    if (!are_known) return add_up_together(team, frame_, rules, both, &parent.node);
    const Index coarseness = frame_.unit_weight / bin_unit_weight(frame_);
    const auto [left_count, left_sum, right_count, right_sum] = parent.split.sides;
    left.totals = {left_count, left_count * frame_.unit_weight, left_sum * coarseness};
    right.totals = {right_count, right_count * frame_.unit_weight, right_sum * coarseness};
}

void BestFirstGrower::examine(const Rules& rules, Samples samples, Candidate& parent,
                              Candidate& left, Candidate& right) {
    Candidate& smaller = left.node.count() <= right.node.count() ? left : right;
    Candidate& larger = &smaller == &left ? right : left;
    // Integers subtract exactly, if all three nodes count the same things in the same units.
    const bool subtracts = larger.node.can_split(rules) && rules.classes == 0 &&
                           parent.histograms && left.node.scale == parent.node.scale &&
                           right.node.scale == parent.node.scale;
    if (subtracts || smaller.node.can_split(rules))
        smaller.histograms = sum_histograms(rules, samples, smaller.node);
    if (subtracts) {
        std::vector<Index>& rest = larger.histograms.emplace(std::move(*parent.histograms));
        std::ranges::transform(rest, smaller.histograms.value(), rest.begin(), std::minus());
    } else if (larger.node.can_split(rules)) {
        larger.histograms = sum_histograms(rules, samples, larger.node);
    }
    choose_splits(rules, std::array{&left, &right});
}

Draft BestFirstGrower::grow(const Rules& rules, BareSamples samples, Index count, Index most_leaves,
                            bool keeps_inner, const Precedent* precedent) {
    const Team& team = shard_.table().team();
    const Frame& frame = frame_;

    Draft draft(keeps_inner);
    std::vector<Candidate> open(1);
    open[0].node = root_node(rules, samples, count, 0);
    const std::array root{SharedNode{&open[0].node, samples}};
    range_together(team, rules, root);
    add_up_together(team, frame, rules, root);
    if (most_leaves > 1 && open[0].node.can_split(rules)) {
        if (precedent != nullptr)
            open[0].histograms = carry_histograms(rules, samples, open[0].node, *precedent);
        if (!open[0].histograms) open[0].histograms = sum_histograms(rules, samples, open[0].node);
        choose_splits(rules, std::array{open.data()});
    }
    root_scale_ = open[0].node.scale;
    for (Histograms& old : std::exchange(leaf_histograms_, {})) {
        if (old) spent_.push_back(std::move(*old));
    }
    while (std::ssize(open) < most_leaves) {
        const auto best = std::ranges::max_element(open, {}, [](const Candidate& leaf) {
            return leaf.split.found() ? leaf.split.gain : -1;
        });
        if (!best->split.found()) break;
        Candidate parent = std::move(*best);
        open.erase(best);

        Candidate left;
        Candidate right;
        std::tie(left.node, right.node) =
            apply_split(frame, rules, parent.split, samples, parent.node);
        draft.set_split(rules, parent.node, parent.split, left.node, right.node);
        measure(rules, samples, parent, left.node, right.node);
        if (std::ssize(open) + 2 < most_leaves || precedent != nullptr)
            examine(rules, samples, parent, left, right);
        for (Candidate* child : {&left, &right}) {
            if (rules.classes > 0 || (std::ssize(open) + 3) * histogram_bytes_ > spare_bytes_)
                child->histograms.reset();
            open.push_back(std::move(*child));
        }
    }

    leaves_.clear();
    for (Candidate& leaf : open) {
        draft.set_leaf(rules, leaf.node);
        leaves_.push_back(std::move(leaf.node));
        leaf_histograms_.push_back(std::move(leaf.histograms));
    }
    return draft;
}

}  // namespace shoal::trees
