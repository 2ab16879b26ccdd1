#include "parallel/merge_ranks.hpp"

#include <algorithm>
#include <bit>
#include <limits>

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
/// serve 1,024 ranks, and the second moves little.
class PanelMerger {
public:
    static constexpr int radix = 32;

    PanelMerger(const Communicator& ranks, const PanelMerge& merge, Index size,
                std::vector<Range> leaves_of_rank, std::vector<MergeTree::Node> nodes)
        : ranks_(ranks),
          merge_(merge),
          size_(size),
          leaves_of_rank_(std::move(leaves_of_rank)),
          nodes_(std::move(nodes)) {}

    /// The entries that a rank holds while its run has this span.
    Range panel_of(Index rank, Index span) const {
        const Range run = run_of(rank, span);
        const Range even = even_share(rank - run.begin, run.size(), size_ - merge_.header);
        const auto start = [&](Index offset) {
            const Index place = merge_.header + offset;
            return merge_.start_before && place < size_ ? merge_.start_before(place) : place;
        };
        return {start(even.begin), start(even.end)};
    }

    /// The header and this rank's last panel of the total. Empty if that panel is.
    Vector run() {
        for (Index span = 1; span < ranks_.size(); span *= radix) join_runs(span);
        return nodes_.empty() ? Vector() : std::move(nodes_.front().partial);
    }

private:
    Range run_of(Index rank, Index span) const {
        return {rank / span * span, std::min<Index>(ranks_.size(), (rank / span + 1) * span)};
    }

    /// Calls `use(rank, bytes)` for what `partial`, which has the entries `held`, shares with each
    /// of the `others` at their span: the common entries, and the header beside the first entry of
    /// the new panel.
    template <class Use>
    void for_each_part(Vector& partial, Range held, Range others, Index span, bool sends,
                       Use use) const {
        for (Index step = 0; step < others.size(); ++step) {
            // Each rank begins with its own neighbour, as in `Communicator::exchange`.
            const Index turn = sends ? step : others.size() - step;
            const Index rank = others.begin + (ranks_.rank() + turn) % others.size();
            const Range theirs = panel_of(rank, span);
            const Range common{std::max(held.begin, theirs.begin), std::min(held.end, theirs.end)};
            if (common.empty()) continue;
            const auto part = [&](Index first, Index count) {
                use(static_cast<int>(rank),
                    std::as_writable_bytes(std::span(partial).subspan(first, count)));
            };
            if (common.begin == (sends ? theirs : held).begin) part(0, merge_.header);
            part(merge_.header + common.begin - held.begin, common.size());
        }
    }

    void join_runs(Index span) {
        const Range joined = run_of(ranks_.rank(), span * radix);
        const Range before = panel_of(ranks_.rank(), span);
        const Range after = panel_of(ranks_.rank(), span * radix);

        std::vector<Communicator::Outgoing> outgoing;
        for (MergeTree::Node& node : nodes_) {
            for_each_part(node.partial, before, joined, span * radix, true,
                          [&](int to, auto bytes) {
                              outgoing.push_back({to, bytes});
                          });
        }
        PartialPool pool(merge_.header + after.size());
        std::vector<MergeTree::Node> received;
        std::vector<Communicator::Incoming> incoming;
        for (Index first = joined.begin; first < joined.end && !after.empty(); first += span) {
            const Range run = run_of(first, span);
            for (const Range leaves : subtrees_of(
                     {leaves_of_rank_[run.begin].begin, leaves_of_rank_[run.end - 1].end})) {
                received.push_back({leaves, pool.take()});
                for_each_part(received.back().partial, after, run, span, false,
                              [&](int from, auto bytes) {
                                  incoming.push_back({from, bytes});
                              });
            }
        }
        ranks_.transfer(outgoing, incoming);

        const Merge merge = [&](Partial earlier, std::span<const double> later) {
            merge_.merge(after.begin, earlier, later);
        };
        MergeTree tree(pool, merge);
        for (MergeTree::Node& node : received) tree.append(std::move(node));
        nodes_.clear();
        if (joined.size() < ranks_.size()) {
            nodes_ = tree.take_nodes();
        } else if (!after.empty()) {
            nodes_.push_back({{}, tree.total()});
        }
    }

    const Communicator& ranks_;
    const PanelMerge& merge_;
    Index size_;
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

    const Index size = pool.size();
    if (receivers == Team::Receivers::all || ranks.is_root()) merged.total = pool.take();
    pool.release();
    PanelMerger merger(ranks, merge, size, std::move(leaves_of_rank), std::move(nodes));
    const Vector panel = merger.run();

    // The first panel that has entries brings the header.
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
