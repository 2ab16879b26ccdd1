#include <cstring>
#include <utility>

#include "methods/trees/growing.hpp"

namespace shoal::trees {
namespace {

struct OpenNode {
    Index tree;
    Node node;
};

/// A subtree on its way to the rank that puts its tree together.
struct Graft {
    Index tree = 0;
    Index number = 0;
    Draft draft;

    void serialize(Archive& archive) {
        archive("tree", tree);
        archive("number", number);
        archive("draft", draft);
    }
};

/// Reads through a message. A node's part of one is the count of its samples, the samples, their
/// weights if there are any, and their codes by columns.
class Parcel {
public:
    explicit Parcel(const Bytes& bytes) : next_(bytes.data()) {}

    void take(void* out, Index bytes) {
        if (bytes > 0) std::memcpy(out, std::exchange(next_, next_ + bytes), bytes);
    }

private:
    const std::byte* next_;
};

/// The rows of one node, gathered from all ranks.
struct GatheredRows {
    std::vector<Sample> samples;
    std::vector<Index> weights;
    Buffer<std::byte> codes;
    Frame frame;
};

class ShardedGrower {
public:
    ShardedGrower(const CodedTable& shard, const Rules& rules, bool keeps_inner)
        : shard_(shard),
          team_(shard.table().team()),
          ranks_(team_.communicator()),
          rules_(rules),
          keeps_inner_(keeps_inner),
          small_count_(std::max<Index>(64, shard.table().rows() / ranks_.size() / 4)) {}

    /// The drafts of this rank's share of the trees.
    std::vector<Draft> grow(std::span<const Bag> bags) {
        std::vector<OpenNode> level(bags.size());
        samples_.resize(bags.size());
        drafts_.assign(bags.size(), Draft(keeps_inner_));
        ranks_.agree_on(team_.for_each({0, std::ssize(bags)}, [&](Index tree) {
            samples_[tree] =
                bags[tree].samples(shard_.frame(), shard_.target(), shard_.first_row());
            level[tree] = {tree, root_node(rules_, samples_[tree].data(),
                                           std::ssize(samples_[tree]), bags[tree].root_key())};
        }));
        measure(level);
        while (!level.empty()) level = next_level(std::move(level));

        // The largest first, so that the nodes of a wave are of about one size.
        std::ranges::stable_sort(small_, {},
                                 [](const OpenNode& open) { return -open.node.count(); });
        for (std::span<OpenNode> rest = small_; !rest.empty();) rest = finish_wave(rest);
        const Range mine = ranks_.share_of(std::ssize(bags));
        return {std::make_move_iterator(drafts_.begin() + mine.begin),
                std::make_move_iterator(drafts_.begin() + mine.end)};
    }

private:
    std::span<Sample> samples_of(const OpenNode& open) {
        return std::span(samples_[open.tree])
            .subspan(open.node.samples.begin, open.node.samples.size());
    }

    void measure(std::vector<OpenNode>& nodes) {
        std::vector<SharedNode> shared;
        shared.reserve(nodes.size());
        for (OpenNode& open : nodes) shared.push_back({&open.node, samples_[open.tree].data()});
        range_together(team_, rules_, shared);
        add_up_together(team_, shard_.frame(), rules_, shared);
    }

    /// The splits of the first few nodes: as many as one message of histograms has room for.
    std::vector<Split> find_splits(std::span<OpenNode> nodes) {
        constexpr Index most_counters = Index{1} << 20;
        struct Search {
            BinLayout layout;
            std::vector<Index> columns;
            std::vector<Index> starts;
            Index offset;
        };
        std::vector<Search> searches;
        Index counters = 0;
        for (; searches.size() < nodes.size() && counters < most_counters;
             counters += searches.back().starts.back()) {
            Node& node = nodes[searches.size()].node;
            Search& search = searches.emplace_back(
                Search{{shard_.frame(), rules_, node}, draw_columns(rules_, node), {}, counters});
            search.starts = histogram_starts(rules_, search.layout, search.columns);
        }
        const Scratch<Index> bins(counters, 0);
        team_.run_all(std::ssize(searches), [&](Index i) {
            const Search& search = searches[i];
            add_to_histograms(shard_.frame(), search.layout, nodes[i].node.scale,
                              samples_[nodes[i].tree].data(), nodes[i].node.samples, search.columns,
                              search.starts.data(), &bins[search.offset]);
        });
        ranks_.combine(bins.first(counters), Communicator::Operation::sum);

        std::vector<Split> splits(searches.size());
        team_.run_all(std::ssize(searches), [&](Index i) {
            SplitFinder finder(rules_, searches[i].layout, nodes[i].node.scale);
            finder.consider_all(searches[i].columns, searches[i].starts.data(),
                                &bins[searches[i].offset]);
            splits[i] = finder.best();
        });
        return splits;
    }

    std::vector<OpenNode> next_level(std::vector<OpenNode> level) {
        std::vector<OpenNode> large;
        for (OpenNode& open : level) {
            if (!open.node.can_split(rules_)) {
                drafts_[open.tree].set_leaf(rules_, open.node);
            } else {
                (open.node.count() <= small_count_ ? small_ : large).push_back(std::move(open));
            }
        }
        std::vector<Split> splits;
        while (splits.size() < large.size()) {
            std::ranges::move(find_splits(std::span(large).subspan(splits.size())),
                              std::back_inserter(splits));
        }

        std::vector<std::pair<Node, Node>> pairs(large.size());
        team_.run_all(std::ssize(large), [&](Index i) {
            if (splits[i].found())
                pairs[i] = apply_split(shard_.frame(), rules_, splits[i],
                                       samples_[large[i].tree].data(), large[i].node);
        });
        std::vector<OpenNode> next;
        std::vector<OpenNode> unsplit;  // they try their next columns
        for (std::size_t i = 0; i < large.size(); ++i) {
            if (!splits[i].found()) {
                unsplit.push_back(std::move(large[i]));
                continue;
            }
            drafts_[large[i].tree].set_split(rules_, large[i].node, splits[i], pairs[i].first,
                                             pairs[i].second);
            next.push_back({large[i].tree, std::move(pairs[i].first)});
            next.push_back({large[i].tree, std::move(pairs[i].second)});
        }
        measure(next);
        std::ranges::move(unsplit, std::back_inserter(next));
        return next;
    }

    Index row_bytes() const {
        const Frame& frame = shard_.frame();
        return Index{sizeof(Sample)} + (frame.weights == nullptr ? 0 : 8) +
               rules_.columns() * frame.code_bytes;
    }

    void pack_rows(const OpenNode& open, std::byte* out) {
        const Frame& frame = shard_.frame();
        const std::span<const Sample> samples = samples_of(open);
        const auto put = [&](const auto& value) {
            std::memcpy(std::exchange(out, out + sizeof(value)), &value, sizeof(value));
        };
        put(std::ssize(samples));
        std::vector<std::uint32_t> rows;
        rows.reserve(samples.size());
        for (const Sample& sample : samples) {
            put(sample);
            rows.push_back(sample.row);
        }
        for (std::size_t i = 0; i < rows.size() && frame.weights != nullptr; ++i)
            put(frame.weights[rows[i]]);
        frame.copy_codes(rows, rules_.columns(), out);
    }

    GatheredRows unpack_rows(Index count, std::vector<Parcel>& parcels) const {
        const Index code_bytes = shard_.frame().code_bytes;
        GatheredRows rows{std::vector<Sample>(count),
                          std::vector<Index>(shard_.frame().weights == nullptr ? 0 : count),
                          Buffer<std::byte>(count * rules_.columns() * code_bytes), shard_.frame()};
        Index first = 0;
        for (Parcel& parcel : parcels) {
            Index part = 0;
            parcel.take(&part, sizeof(part));
            parcel.take(rows.samples.data() + first, part * Index{sizeof(Sample)});
            if (!rows.weights.empty()) parcel.take(rows.weights.data() + first, part * 8);
            for (Index j = 0; j < rules_.columns() && part > 0; ++j)
                parcel.take(&rows.codes[(j * count + first) * code_bytes], part * code_bytes);
            first += part;
        }
        for (Index i = 0; i < count; ++i) rows.samples[i].row = static_cast<std::uint32_t>(i);
        rows.frame.rows = count;
        rows.frame.codes = rows.codes.data();
        if (!rows.weights.empty()) rows.frame.weights = rows.weights.data();
        return rows;
    }

    /// Deals the first nodes, each to the rank with the fewest rows so far, until that has no more
    /// room.
    std::vector<std::vector<Index>> deal(std::span<const OpenNode> nodes, Index& dealt) const {
        std::vector<std::vector<Index>> hands(ranks_.size());
        std::vector<Index> loads(ranks_.size());
        for (dealt = 0; dealt < std::ssize(nodes); ++dealt) {
            const auto lightest = std::ranges::min_element(loads);
            if (*lightest + nodes[dealt].node.count() > 2 * small_count_) break;
            *lightest += nodes[dealt].node.count();
            hands[lightest - loads.begin()].push_back(dealt);
        }
        return hands;
    }

    /// Finishes as many nodes as the ranks have room for at once, and returns the rest.
    std::span<OpenNode> finish_wave(std::span<OpenNode> nodes) {
        Index dealt = 0;
        const std::vector<std::vector<Index>> hands = deal(nodes, dealt);
        const std::vector<Index>& mine = hands[ranks_.rank()];
        std::vector<GatheredRows> gathered(mine.size());
        {
            // A message is packed only when its turn comes: on sorted data one rank may hold a
            // whole wave.
            const std::vector<Bytes> received = ranks_.exchange([&](int to) {
                std::vector<Index> starts{0};
                for (const Index i : hands[to])
                    starts.push_back(starts.back() + 8 +
                                     nodes[i].node.samples.size() * row_bytes());
                Bytes message(starts.back());
                team_.run_all(std::ssize(hands[to]), [&](Index at) {
                    pack_rows(nodes[hands[to][at]], &message[starts[at]]);
                });
                return message;
            });
            std::vector<Parcel> parcels(received.begin(), received.end());
            for (std::size_t at = 0; at < mine.size(); ++at)
                gathered[at] = unpack_rows(nodes[mine[at]].node.count(), parcels);
        }

        std::vector<Graft> grafts(mine.size());
        ranks_.agree_on(team_.for_each({0, std::ssize(mine)}, [&](Index at) {
            OpenNode open = nodes[mine[at]];
            open.node.samples = {0, open.node.count()};
            grafts[at] = {open.tree, open.node.number,
                          grow_subtree(gathered[at].frame, rules_, gathered[at].samples.data(),
                                       open.node, keeps_inner_)};
        }));
        const auto grafts_for = [&](int owner) {
            std::vector<Graft> theirs;
            for (Graft& graft : grafts) {
                if (ranks_.share_of(std::ssize(drafts_), owner).contains(graft.tree))
                    theirs.push_back(std::move(graft));
            }
            return pack(theirs);
        };
        for (const Bytes& message : ranks_.exchange(grafts_for)) {
            for (const Graft& graft : unpack<std::vector<Graft>>(message))
                drafts_[graft.tree].graft(graft.number, graft.draft, rules_.classes);
        }
        return nodes.subspan(dealt);
    }

    const CodedTable& shard_;
    const Team& team_;
    const Communicator& ranks_;
    const Rules& rules_;
    bool keeps_inner_;
    Index small_count_;
    std::vector<std::vector<Sample>> samples_;  // of each tree
    std::vector<Draft> drafts_;                 // every rank has the top of each
    std::vector<OpenNode> small_;
};

}  // namespace

std::vector<Draft> grow_drafts(const CodedTable& shard, const Rules& rules,
                               std::span<const Bag> bags, bool keeps_inner) {
    return ShardedGrower(shard, rules, keeps_inner).grow(bags);
}

std::vector<GrownTree> grow_sharded(const CodedTable& shard, const Rules& rules,
                                    std::span<const Bag> bags) {
    std::vector<GrownTree> grown;
    for (const Draft& draft : grow_drafts(shard, rules, bags, false))
        grown.push_back(draft.finish(rules));
    return shard.table().communicator().gather_lists(std::move(grown));
}

}  // namespace shoal::trees
