#include "parallel/merge_ranks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "parallel/shares.hpp"

namespace shoal {
namespace {

/// Merges whole partials. A subtree that spans ranks is merged by the one that has its first leaf,
/// which is sent the later half. So one partial travels for each level of the tree.
class WholeMerger {
public:
    WholeMerger(const Communicator& ranks, const Merge& merge, PartialPool& pool,
                std::span<const Range> leaves_of_rank, std::vector<MergeTree::Node> nodes)
        : ranks_(ranks),
          merge_(merge),
          pool_(pool),
          leaves_of_rank_(leaves_of_rank),
          mine_(leaves_of_rank[ranks.rank()]),
          leaves_(std::ranges::max(leaves_of_rank, {}, &Range::end).end),
          nodes_(std::move(nodes)) {}

    /// Returns the total on the root, and nothing on the other ranks.
    Vector run() {
        if (leaves_ == 0) return ranks_.is_root() ? pool_.take() : Vector();
        for (Index first = mine_.begin; first < mine_.end;) {
            // The largest subtree that begins here. Unless it is the whole tree, it is a later
            // half.
            const Index length =
                first > 0 ? first & -first
                          : static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(leaves_)));
            Vector partial = merged({first, first + length});
            if (first == 0 && ranks_.is_root()) return partial;
            ranks_.send(std::as_bytes(std::span(partial)),
                        first > 0 ? owner_of(first - length) : 0);
            pool_.give_back(std::move(partial));
            first += length;
        }
        return ranks_.is_root() ? received_from(owner_of(0)) : Vector();
    }

private:
    int owner_of(Index leaf) const {
        const auto has_it = [=](Range leaves) { return leaves.contains(leaf); };
        return static_cast<int>(std::ranges::find_if(leaves_of_rank_, has_it) -
                                leaves_of_rank_.begin());
    }

    Vector received_from(int rank) {
        Vector partial = pool_.take();
        ranks_.receive(std::as_writable_bytes(std::span(partial)), rank);
        return partial;
    }

    /// The subtree may reach past the last leaf.
    Vector merged(Range subtree) {
        if (!mine_.contains(subtree.begin)) return received_from(owner_of(subtree.begin));
        if (const auto own = std::ranges::find(nodes_, subtree, &MergeTree::Node::leaves);
            own != nodes_.end())
            return std::move(own->partial);
        const Index middle = std::midpoint(subtree.begin, subtree.end);
        Vector earlier = merged({subtree.begin, middle});
        if (middle >= leaves_) return earlier;
        Vector later = merged({middle, subtree.end});
        merge_(earlier, later);
        pool_.give_back(std::move(later));
        return earlier;
    }

    const Communicator& ranks_;
    const Merge& merge_;
    PartialPool& pool_;
    std::span<const Range> leaves_of_rank_;
    Range mine_;
    Index leaves_;
    std::vector<MergeTree::Node> nodes_;
};

/// The largest whole subtrees that make up a run of leaves: what a `MergeTree` holds of it.
std::vector<Range> subtrees_of(Range leaves) {
    std::vector<Range> subtrees;
    for (Index first = leaves.begin; first < leaves.end; first = subtrees.back().end) {
        auto length =
            static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(leaves.end - first)));
        while (first % length != 0) length /= 2;
        subtrees.push_back({first, first + length});
    }
    return subtrees;
}

/// Merges in stages. Before a stage, each run of `span` ranks holds the subtrees of its leaves, a
/// panel on each rank. The stage joins `radix` such runs into one, with narrower panels. Two stages
/// are enough for 1,024 ranks, and the second sends little data.
class PanelMerger {
public:
    static constexpr int radix = 32;

    /// `nodes` came from `pool`, and go back to it.
    PanelMerger(const Communicator& ranks, const PanelMerge& merge, PartialPool& pool,
                std::span<const Range> leaves_of_rank, std::vector<MergeTree::Node> nodes)
        : ranks_(ranks),
          merge_(merge),
          pool_(pool),
          leaves_of_rank_(leaves_of_rank),
          nodes_(std::move(nodes)) {}

    /// The entries that a rank holds while its run has this span.
    Range panel_of(Index rank, Index span) const {
        const Range run = run_of(rank, span);
        const Range even = even_share(rank - run.begin, run.size(), pool_.size() - merge_.header);
        const auto start = [&](Index offset) {
            const Index place = merge_.header + offset;
            return merge_.start_before && place < pool_.size() ? merge_.start_before(place) : place;
        };
        return {start(even.begin), start(even.end)};
    }

    /// Returns the header and this rank's panel of the total, or nothing if that panel is empty.
    Vector run() {
        for (Index span = 1; span < ranks_.size(); span *= radix) join_runs(span);
        return nodes_.empty() ? Vector() : std::move(nodes_.front().partial);
    }

private:
    /// The entries common to a sender's panel before a stage and a receiver's panel after it.
    struct Overlap {
        int rank;  // the peer of this rank
        Range entries;
        bool brings_header;
    };

    Range run_of(Index rank, Index span) const {
        return {rank / span * span, std::min<Index>(ranks_.size(), (rank / span + 1) * span)};
    }

    /// Where this rank's panel `own` overlaps the panels that the ranks `others` have at `span`.
    std::vector<Overlap> overlaps(Range own, Range others, Index span, bool sends) const {
        std::vector<Overlap> found;
        for (Index rank = others.begin; rank < others.end; ++rank) {
            const Range theirs = panel_of(rank, span);
            const Range common{std::max(own.begin, theirs.begin), std::min(own.end, theirs.end)};
            if (!common.empty())
                found.push_back(
                    {static_cast<int>(rank), common, common.begin == (sends ? theirs : own).begin});
        }
        return found;
    }

    /// The two messages of an overlap, in a partial that has the entries `held`.
    std::array<std::span<std::byte>, 2> parts_of(Vector& partial, Range held,
                                                 const Overlap& overlap) const {
        const std::span<double> all = partial;
        return {std::as_writable_bytes(all.first(overlap.brings_header ? merge_.header : 0)),
                std::as_writable_bytes(all.subspan(
                    merge_.header + overlap.entries.begin - held.begin, overlap.entries.size()))};
    }

    /// Merges each subtree as it arrives, so that few are held at once. A receiver starts with its
    /// own run and counts down, while senders count up, so that no two ranks wait for the same
    /// peer.
    void receive_subtrees(Range joined, Index span, Range panel, MergeTree& tree) const {
        const Index runs = ceil_div(joined.size(), span);
        const Index own = (ranks_.rank() - joined.begin) / span;
        for (Index step = 0; step < runs && !panel.empty(); ++step) {
            const Range run = run_of(joined.begin + (own + runs - step) % runs * span, span);
            const std::vector<Overlap> senders = overlaps(panel, run, span, false);
            for (const Range leaves : subtrees_of(
                     {leaves_of_rank_[run.begin].begin, leaves_of_rank_[run.end - 1].end})) {
                MergeTree::Node node{leaves, tree.new_partial()};
                for (const Overlap& overlap : senders) {
                    for (const auto part : parts_of(node.partial, panel, overlap))
                        ranks_.receive(part, overlap.rank);
                }
                tree.append(std::move(node));
            }
        }
    }

    void join_runs(Index span) {
        const Range joined = run_of(ranks_.rank(), span * radix);
        const Range before = panel_of(ranks_.rank(), span);
        const Range after = panel_of(ranks_.rank(), span * radix);
        std::vector<Overlap> takers = overlaps(before, joined, span * radix, true);
        const auto own = std::ranges::lower_bound(takers, ranks_.rank(), {}, &Overlap::rank);
        std::rotate(takers.begin(), own, takers.end());
        std::vector<Communicator::Outgoing> outgoing;
        for (const Overlap& overlap : takers) {
            for (MergeTree::Node& node : nodes_) {
                for (const auto part : parts_of(node.partial, before, overlap))
                    outgoing.push_back({overlap.rank, part});
            }
        }

        PartialPool pool(merge_.header + after.size());
        const Merge merge = [&](Partial earlier, std::span<const double> later) {
            merge_.merge(after.begin, earlier, later);
        };
        MergeTree tree(pool, merge);
        ranks_.send_during(outgoing, [&] { receive_subtrees(joined, span, after, tree); });

        for (MergeTree::Node& node : std::exchange(nodes_, {})) {
            if (span == 1) pool_.give_back(std::move(node.partial));
        }
        if (joined.size() < ranks_.size()) {
            nodes_ = tree.take_nodes();
        } else if (!after.empty()) {
            nodes_.push_back({{}, tree.total()});
        }
    }

    const Communicator& ranks_;
    const PanelMerge& merge_;
    PartialPool& pool_;
    std::span<const Range> leaves_of_rank_;
    std::vector<MergeTree::Node> nodes_;  // of this rank's run, with this rank's panel of each
};

}  // namespace

RankStates gather_states(const Communicator& ranks, Range leaves, Index signals) {
    struct State {
        Range leaves;
        Index signals;
    };
    RankStates states;
    for (const State& state : ranks.gather_each(State{leaves, signals})) {
        states.leaves.push_back(state.leaves);
        states.signals |= state.signals;
    }
    return states;
}

Vector merge_whole(const Communicator& ranks, std::span<const Range> leaves_of_rank,
                   std::vector<MergeTree::Node> nodes, PartialPool& pool, const Merge& merge,
                   Team::Receivers receivers) {
    Vector total = WholeMerger(ranks, merge, pool, leaves_of_rank, std::move(nodes)).run();
    if (receivers == Team::Receivers::root) return total;
    if (!ranks.is_root()) total = pool.take();
    ranks.broadcast_bytes(std::as_writable_bytes(std::span(total)));
    return total;
}

bool is_worth_panels(Index size, int ranks) {
    constexpr Index fewest_entries = 4096;
    return ranks > 2 && size >= fewest_entries && size < std::numeric_limits<int>::max();
}

Vector merge_in_panels(const Communicator& ranks, std::span<const Range> leaves_of_rank,
                       std::vector<MergeTree::Node> nodes, PartialPool& pool,
                       const PanelMerge& merge, Team::Receivers receivers) {
    PanelMerger merger(ranks, merge, pool, leaves_of_rank, std::move(nodes));
    const Vector panel = merger.run();
    Vector total = receivers == Team::Receivers::all || ranks.is_root() ? pool.take() : Vector();

    // The header is sent by the first rank whose panel is not empty.
    std::vector<Index> starts{0};
    for (int rank = 0; rank < ranks.size(); ++rank) {
        const Index end = merger.panel_of(rank, ranks.size()).end;
        starts.push_back(end > merge.header ? end : 0);
    }
    ranks.gather_runs(std::span(panel).last(starts[ranks.rank() + 1] - starts[ranks.rank()]), total,
                      starts, receivers);
    return total;
}

}  // namespace shoal
