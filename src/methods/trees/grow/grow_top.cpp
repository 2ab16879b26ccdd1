#include "methods/trees/grow/grow_top.hpp"

#include "methods/trees/split/best_splits.hpp"

namespace shoal::trees {
namespace {

/// A branch has at most a core's share of the samples divided by this. Smaller branches would
/// balance better, but each further split in the top costs all ranks a histogram.
constexpr Index branches_for_a_core = 3;

/// With fewer samples, a node's histograms would be larger to send than its rows.
constexpr Index fewest_samples_shared = 64;

class TopGrower {
public:
    TopGrower(const Team& team, const Shard& shard, const Rules& rules)
        : team_(team), ranks_(team.communicator()), shard_(shard), rules_(rules) {}

    Tops grow(std::span<const Bag> bags, Index cores, Index most_samples, bool keeps_inner) {
        std::vector<OpenNode> level(bags.size());
        tops_.samples.resize(bags.size());
        tops_.drafts.assign(bags.size(), Draft(keeps_inner));
        ranks_.agree_on(team_.for_each({0, std::ssize(bags)}, [&](Index tree) {
            std::vector<Sample>& samples = tops_.samples[tree] = bags[tree].samples(shard_);
            level[tree] = {tree, root_node(rules_, samples.data(), std::ssize(samples),
                                           bags[tree].root_key())};
        }));
        measure(level);

        Index total = 0;
        for (const OpenNode& root : level) total += root.node.count();
        const Index branch_samples = std::max(
            fewest_samples_shared, std::min(most_samples, total / cores / branches_for_a_core));
        while (!level.empty()) level = next_level(std::move(level), branch_samples);
        return std::move(tops_);
    }

private:
    /// A node's histograms of the columns that it has drawn.
    struct Search {
        BinLayout layout;
        std::vector<Index> columns;
        std::vector<Index> starts;
        Index offset = 0;  // where they begin among the histograms of all nodes
    };

    Sample* samples_of(const OpenNode& open) { return tops_.samples[open.tree].data(); }

    void measure(std::vector<OpenNode>& nodes) {
        std::vector<SharedNode> shared;
        shared.reserve(nodes.size());
        for (OpenNode& open : nodes) shared.push_back({&open.node, samples_of(open)});
        range_together(team_, rules_, shared);
        add_up_together(team_, shard_.frame, rules_, shared);
    }

    /// Collective. Finds the splits of the first few nodes: as many as one message of histograms
    /// has room for. Each rank gets the summed histograms of some of those nodes, searches them,
    /// and shares the splits with the other ranks.
    std::vector<Split> find_splits(std::span<OpenNode> nodes) {
        constexpr Index most_counters = Index{1} << 18;
        std::vector<Search> searches;
        Index counters = 0;
        for (; searches.size() < nodes.size() && counters < most_counters;
             counters += searches.back().starts.back()) {
            Node& node = nodes[searches.size()].node;
            Search& search = searches.emplace_back(
                Search{{shard_.frame, rules_, node}, draw_columns(rules_, node), {}, counters});
            search.starts = histogram_starts(rules_, search.layout, search.columns);
        }
        const Index count = std::ssize(searches);
        const Scratch<Index> bins(counters);
        team_.run_all(count, [&](Index i) {
            const Search& search = searches[i];
            std::fill_n(&bins[search.offset], search.starts.back(), 0);
            add_to_histograms(shard_.frame, search.layout, nodes[i].node.scale,
                              samples_of(nodes[i]), nodes[i].node.samples, search.columns,
                              search.starts.data(), &bins[search.offset]);
        });

        const auto offset_of = [&](Index i) { return i < count ? searches[i].offset : counters; };
        std::vector<Index> lengths(ranks_.size());
        for (int rank = 0; rank < ranks_.size(); ++rank) {
            const Range theirs = ranks_.share_of(count, rank);
            lengths[rank] = offset_of(theirs.end) - offset_of(theirs.begin);
        }
        const Scratch<Index> sums(lengths[ranks_.rank()] + 1);
        ranks_.sum_and_deal(bins.first(counters), lengths, sums.first(lengths[ranks_.rank()]));

        const Range mine = ranks_.share_of(count);
        std::vector<Split> splits(count);
        team_.run_all(mine.size(), [&](Index at) {
            const Search& search = searches[mine.begin + at];
            SplitFinder finder(rules_, search.layout, nodes[mine.begin + at].node.scale);
            finder.consider_all(search.columns, search.starts.data(),
                                &sums[search.offset - offset_of(mine.begin)]);
            splits[mine.begin + at] = finder.best();
        });
        agree_on_splits(ranks_, splits);
        return splits;
    }

    std::vector<OpenNode> next_level(std::vector<OpenNode> level, Index branch_samples) {
        std::vector<OpenNode> large;
        for (OpenNode& open : level) {
            if (!open.node.can_split(rules_)) {
                tops_.leaves.push_back(std::move(open));
            } else {
                (open.node.count() <= branch_samples ? tops_.branches : large)
                    .push_back(std::move(open));
            }
        }
        if (large.empty()) return {};
        std::vector<Split> splits;
        while (splits.size() < large.size()) {
            std::ranges::move(find_splits(std::span(large).subspan(splits.size())),
                              std::back_inserter(splits));
        }

        std::vector<std::pair<Node, Node>> pairs(large.size());
        team_.run_all(std::ssize(large), [&](Index i) {
            if (splits[i].found())
                pairs[i] = apply_split(shard_.frame, rules_, splits[i], samples_of(large[i]),
                                       large[i].node);
        });
        std::vector<OpenNode> next;
        std::vector<OpenNode> unsplit;  // no split in the drawn columns, so they draw more
        for (std::size_t i = 0; i < large.size(); ++i) {
            if (!splits[i].found()) {
                unsplit.push_back(std::move(large[i]));
                continue;
            }
            tops_.drafts[large[i].tree].set_split(rules_, large[i].node, splits[i], pairs[i].first,
                                                  pairs[i].second);
            next.push_back({large[i].tree, std::move(pairs[i].first)});
            next.push_back({large[i].tree, std::move(pairs[i].second)});
        }
        measure(next);
        std::ranges::move(unsplit, std::back_inserter(next));
        return next;
    }

    const Team& team_;
    const Communicator& ranks_;
    const Shard& shard_;
    const Rules& rules_;
    Tops tops_;
};

}  // namespace

Tops grow_tops(const Team& team, const Shard& shard, const Rules& rules, std::span<const Bag> bags,
               Index cores, Index most_samples, bool keeps_inner) {
    return TopGrower(team, shard, rules).grow(bags, cores, most_samples, keeps_inner);
}

}  // namespace shoal::trees
