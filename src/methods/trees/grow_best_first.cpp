#include <array>
#include <numeric>

#include "methods/trees/growing.hpp"

namespace shoal::trees {

BestFirstGrower::BestFirstGrower(const CodedTable& shard, Index spare_bytes)
    : shard_(shard),
      spare_bytes_(spare_bytes),
      frame_(shard.frame()),
      all_columns_(shard.table().columns()) {
    std::iota(all_columns_.begin(), all_columns_.end(), 0);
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

void BestFirstGrower::sum_histograms(const Rules& rules, const Sample* samples,
                                     Candidate& candidate) {
    const Node& node = candidate.node;
    const Team& team = shard_.table().team();
    const BinLayout layout(frame_, rules, node);
    const std::vector<Index> starts = histogram_starts(rules, layout, all_columns_);
    if (!spent_.empty()) {
        candidate.histograms = std::move(spent_.back());
        spent_.pop_back();
    }
    candidate.histograms.assign(starts.back(), 0);

    const Index each = round_up(ceil_div(rules.columns(), team.threads()), 8);
    team.run_all(ceil_div(rules.columns(), each), [&](Index part) {
        const auto columns =
            std::span(all_columns_)
                .subspan(part * each, std::min(each, rules.columns() - part * each));
        add_to_histograms(frame_, layout, node.scale,
                          {samples + node.samples.begin, samples + node.samples.end}, columns,
                          &starts[part * each], candidate.histograms.data());
    });
    team.communicator().combine(candidate.histograms, Communicator::Operation::sum);
}

void BestFirstGrower::choose_split(const Rules& rules, Candidate& candidate) const {
    if (!candidate.node.can_split(rules)) return;
    const BinLayout layout(frame_, rules, candidate.node);
    SplitFinder finder(rules, layout, candidate.node.scale);
    finder.consider_all(all_columns_, histogram_starts(rules, layout, all_columns_).data(),
                        candidate.histograms.data());
    candidate.split = finder.best();
}

void BestFirstGrower::examine(const Rules& rules, const Sample* samples, Candidate& parent,
                              Candidate& left, Candidate& right) {
    Candidate& smaller = left.node.count() <= right.node.count() ? left : right;
    Candidate& larger = &smaller == &left ? right : left;
    // Integers subtract exactly, if all three nodes count the same things in the same units.
    const bool subtracts = larger.node.can_split(rules) && rules.classes == 0 &&
                           !parent.histograms.empty() && left.node.scale == parent.node.scale &&
                           right.node.scale == parent.node.scale;
    if (subtracts || smaller.node.can_split(rules)) sum_histograms(rules, samples, smaller);
    if (subtracts) {
        larger.histograms = std::move(parent.histograms);
        std::ranges::transform(larger.histograms, smaller.histograms, larger.histograms.begin(),
                               std::minus());
    } else if (larger.node.can_split(rules)) {
        sum_histograms(rules, samples, larger);
    }
    const std::array both{&left, &right};
    shard_.table().team().run_all(2, [&](Index side) { choose_split(rules, *both[side]); });
}

Draft BestFirstGrower::grow(const Rules& rules, std::vector<Sample>& samples, Index most_leaves,
                            bool keeps_inner) {
    const Team& team = shard_.table().team();
    const Frame& frame = frame_;

    Draft draft(keeps_inner);
    std::vector<Candidate> open(1);
    open[0].node = root_node(rules, samples, 0);
    measure_together(team, frame, rules, std::array{SharedNode{&open[0].node, samples.data()}});
    if (most_leaves > 1 && open[0].node.can_split(rules)) {
        sum_histograms(rules, samples.data(), open[0]);
        choose_split(rules, open[0]);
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
            apply_split(frame, rules, parent.split, samples.data(), parent.node);
        draft.set_split(rules, parent.node, parent.split, left.node, right.node);
        measure_together(team, frame, rules,
                         std::array{SharedNode{&left.node, samples.data()},
                                    SharedNode{&right.node, samples.data()}},
                         &parent.node);
        if (std::ssize(open) + 2 < most_leaves) examine(rules, samples.data(), parent, left, right);
        for (Candidate* child : {&left, &right}) {
            const Index all_bytes = (std::ssize(open) + 3) * std::ssize(child->histograms) * 8;
            if (rules.classes > 0 || all_bytes > spare_bytes_)
                child->histograms = std::vector<Index>();
            open.push_back(std::move(*child));
        }
    }

    leaves_.clear();
    for (Candidate& leaf : open) {
        draft.set_leaf(rules, leaf.node);
        leaves_.push_back(std::move(leaf.node));
        if (!leaf.histograms.empty()) spent_.push_back(std::move(leaf.histograms));
    }
    return draft;
}

}  // namespace shoal::trees
