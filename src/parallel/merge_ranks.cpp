#include "parallel/merge_ranks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "parallel/shares.hpp"

namespace shoal {
namespace {

struct NodesHeader {
    Index signals = 0;
    Index nodes = 0;
};

template <class T>
std::span<std::byte> bytes_of_value(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

void send_nodes(const Communicator& ranks, int to, MergeTree& tree, Index signals) {
    std::vector<MergeTree::Node> nodes = tree.take_nodes();
    NodesHeader header{signals, std::ssize(nodes)};
    std::vector<Range> leaves;
    leaves.reserve(nodes.size());
    std::vector<Communicator::Outgoing> messages{{to, bytes_of_value(header)}};
    for (const MergeTree::Node& node : nodes) leaves.push_back(node.leaves);
    messages.push_back({to, std::as_bytes(std::span(leaves))});
    for (const MergeTree::Node& node : nodes)
        messages.push_back({to, std::as_bytes(std::span(node.partial))});
    ranks.transfer(messages, {});
}

/// Returns the signals of both ranks.
Index receive_nodes(const Communicator& ranks, int from, MergeTree& tree, Index signals) {
    NodesHeader header;
    ranks.receive(bytes_of_value(header), from);
    signals |= header.signals;
    std::vector<Range> leaves(header.nodes);
    ranks.receive(std::as_writable_bytes(std::span(leaves)), from);
    for (const Range own : leaves) {
        MergeTree::Node node{own, tree.new_partial()};
        ranks.receive(std::as_writable_bytes(std::span(node.partial)), from);
        if ((signals & failure_signal) == 0) tree.append(std::move(node));
    }
    return signals;
}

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
                std::vector<Range> leaves_of_rank, std::vector<MergeTree::Node> nodes)
        : ranks_(ranks),
          merge_(merge),
          pool_(pool),
          leaves_of_rank_(std::move(leaves_of_rank)),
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
    std::vector<Range> leaves_of_rank_;
    std::vector<MergeTree::Node> nodes_;  // of this rank's run, with this rank's panel of each
};

}  // namespace

Merged merge_whole(const Communicator& ranks, MergeTree& tree, Index size, Index signals,
                   Team::Receivers receivers) {
    // Neighbours join first, so a rank always holds a run of consecutive leaves, and that run
    // collapses to a few subtrees.
    const int rank = ranks.rank();
    for (int step = 1; step < ranks.size(); step *= 2) {
        if ((rank & step) != 0) {
            send_nodes(ranks, rank - step, tree, signals);
            break;
        }
        if (rank + step < ranks.size()) signals = receive_nodes(ranks, rank + step, tree, signals);
    }
    Merged merged{.signals = signals};
    if (ranks.is_root() && (signals & failure_signal) == 0) merged.total = tree.total();
    if (receivers == Team::Receivers::root || ranks.size() == 1) {
        ranks.broadcast_bytes(bytes_of_value(merged.signals));
        return merged;
    }
    merged.total.resize(size + 1);
    merged.total.back() = std::bit_cast<double>(signals);
    ranks.broadcast_bytes(std::as_writable_bytes(std::span(merged.total)));
    merged.signals = std::bit_cast<Index>(merged.total.back());
    merged.total.pop_back();
    return merged;
}

bool is_worth_panels(Index size, int ranks) {
    constexpr Index fewest_entries = 4096;
    return ranks > 2 && size >= fewest_entries && size < std::numeric_limits<int>::max();
}

Merged merge_in_panels(const Communicator& ranks, Range leaves, std::vector<MergeTree::Node> nodes,
                       PartialPool& pool, const PanelMerge& merge, Index signals,
                       Team::Receivers receivers) {
    struct RankState {
        Range leaves;
        Index signals;
    };
    Merged merged;
    std::vector<Range> leaves_of_rank;
    for (const RankState& state : ranks.gather_each(RankState{leaves, signals})) {
        leaves_of_rank.push_back(state.leaves);
        merged.signals |= state.signals;
    }
    if ((merged.signals & failure_signal) != 0) return merged;

    PanelMerger merger(ranks, merge, pool, std::move(leaves_of_rank), std::move(nodes));
    const Vector panel = merger.run();
    if (receivers == Team::Receivers::all || ranks.is_root()) merged.total = pool.take();

    // The header is sent by the first rank whose panel is not empty.
    std::vector<Index> starts{0};
    for (int rank = 0; rank < ranks.size(); ++rank) {
        const Index end = merger.panel_of(rank, ranks.size()).end;
        starts.push_back(end > merge.header ? end : 0);
    }
    ranks.gather_runs(std::span(panel).last(starts[ranks.rank() + 1] - starts[ranks.rank()]),
                      merged.total, starts, receivers);
    return merged;
}

}  // namespace shoal
