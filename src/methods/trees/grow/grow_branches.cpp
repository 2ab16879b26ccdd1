#include "methods/trees/grow/grow_branches.hpp"

#include <numeric>
#include <queue>

#include "parallel/all_to_all.hpp"

namespace shoal::trees {
namespace {

/// A sample in a message, if the frame is shared and so the receiver has the rest of the row.
struct DrawnRow {
    std::uint32_t row;
    std::uint32_t draws;
};

/// A view of one rank's samples of one branch within a message, where they follow their count. With
/// a shared frame, only `drawn` is sent. Otherwise the samples are sent, then their weights if
/// there are any, and then their codes by columns.
template <class Byte>
struct Parcel {
    template <class T>
    using Like = std::conditional_t<std::is_const_v<Byte>, const T, T>;

    std::span<Like<DrawnRow>> drawn;
    std::span<Like<Sample>> samples;
    std::span<Like<Index>> weights;
    std::span<Byte> codes;

    /// Views the parcel at the front of `message`, and advances `message` past it.
    Parcel(std::span<Byte>& message, Index count, const Shard& shard, const Rules& rules) {
        if (shard.is_shared) {
            drawn = take_values<Like<DrawnRow>>(message, count);
            return;
        }
        samples = take_values<Like<Sample>>(message, count);
        if (shard.frame.weights != nullptr) weights = take_values<Like<Index>>(message, count);
        codes = take_values<Byte>(message, count * rules.columns() * shard.frame.code_bytes);
    }

    static Index bytes_for(Index count, const Shard& shard, const Rules& rules) {
        if (shard.is_shared) return count * Index{sizeof(DrawnRow)};
        return count * (Index{sizeof(Sample)} + (shard.frame.weights != nullptr ? 8 : 0)) +
               round_up(count * rules.columns() * shard.frame.code_bytes, 8);
    }
};

using ReceivedParcel = Parcel<const std::byte>;

class BranchGrower {
public:
    BranchGrower(const Team& team, const Shard& shard, const Rules& rules, Tops& tops)
        : team_(team),
          ranks_(team.communicator()),
          shard_(shard),
          frame_(shard.frame),
          rules_(rules),
          tops_(tops),
          holders_(tops.branches.size(), nobody),
          messages_(ranks_) {}

    std::vector<int> grow(Index wave_samples, bool keeps_inner, const TakeBranch& take) {
        std::vector<Index> waiting(tops_.branches.size());
        std::iota(waiting.begin(), waiting.end(), 0);
        std::ranges::stable_sort(waiting, {}, [&](Index branch) { return -count_of(branch); });
        while (!waiting.empty()) {
            const std::vector<Index> wave = deal(waiting, wave_samples);
            send(wave);
            std::erase_if(waiting, [&](Index branch) { return holders_[branch] != nobody; });
            if (waiting.empty()) tops_.samples.clear();  // the branches can use their memory
            grow_received(wave, keeps_inner, take);
        }
        return holders_;
    }

private:
    static constexpr int nobody = -1;

    Index count_of(Index branch) const { return tops_.branches[branch].node.count(); }
    std::span<const Sample> own_samples(Index branch) const {
        return tops_.samples_of(tops_.branches[branch]);
    }

    /// Collective. Chooses the branches of the next wave, and a rank for each: the largest branch
    /// first, each to the rank with the fewest samples so far, if it fits there. The waves are of
    /// about equal size.
    std::vector<Index> deal(const std::vector<Index>& waiting, Index wave_samples) {
        Index total = 0;
        for (const Index branch : waiting) total += count_of(branch);
        const Index share = ceil_div(total, ranks_.size());
        const Index waves = ceil_div(share, wave_samples);
        const Index room = waves == 1 ? total : share / waves * 21 / 20;

        using Load = std::pair<Index, int>;
        std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
        for (int rank = 0; rank < ranks_.size(); ++rank) loads.emplace(0, rank);
        std::vector<Index> wave;
        std::vector<int> takers;
        for (const Index branch : waiting) {
            const auto [load, rank] = loads.top();
            if (load > 0 && load + count_of(branch) > room) continue;
            loads.pop();
            loads.emplace(load + count_of(branch), rank);
            wave.push_back(branch);
            takers.push_back(rank);
        }

        // In a sorted table, one rank may have most of the samples of a wave.
        Index sendable = 1;
        for (Index sent = std::ssize(own_samples(wave.front())); sendable < std::ssize(wave);
             ++sendable) {
            sent += std::ssize(own_samples(wave[sendable]));
            if (sent > wave_samples * 5 / 4) break;
        }
        wave.resize(ranks_.combined(sendable, Communicator::Operation::min));
        for (std::size_t i = 0; i < wave.size(); ++i) holders_[wave[i]] = takers[i];
        return wave;
    }

    void pack_parcel(std::span<const Sample> samples, std::span<std::byte> place) const {
        const Index count = take_values<Index>(place, 1).front() = std::ssize(samples);
        const Parcel parcel(place, count, shard_, rules_);
        if (shard_.is_shared) {
            for (Index i = 0; i < count; ++i) parcel.drawn[i] = {samples[i].row, samples[i].draws};
            return;
        }
        std::ranges::copy(samples, parcel.samples.begin());
        const Scratch<std::uint32_t> rows(count);
        for (Index i = 0; i < count; ++i) rows[i] = samples[i].row;
        for (Index i = 0; i < std::ssize(parcel.weights); ++i)
            parcel.weights[i] = frame_.weights[rows[i]];
        frame_.copy_codes(rows.first(count), rules_.columns(), parcel.codes.data());
    }

    void send(const std::vector<Index>& wave) {
        std::vector<Index> sizes(ranks_.size());
        std::vector<Index> offsets;
        for (const Index branch : wave) {
            Index& size = sizes[holders_[branch]];
            offsets.push_back(size);
            size += 8 + ReceivedParcel::bytes_for(std::ssize(own_samples(branch)), shard_, rules_);
        }
        ranks_.agree([&] { messages_.prepare(sizes); });
        team_.run_all(std::ssize(wave), [&](Index i) {
            pack_parcel(own_samples(wave[i]),
                        messages_.outgoing(holders_[wave[i]]).subspan(offsets[i]));
        });
        messages_.run();
    }

    Draft grow_in_shared_frame(Node node, std::span<const ReceivedParcel> parcels,
                               bool keeps_inner) const {
        const Scratch<Sample> samples(node.count());
        Sample* next = samples.data();
        for (const ReceivedParcel& parcel : parcels) {
            for (const auto [row, draws] : parcel.drawn) *next++ = {row, draws, shard_.target[row]};
        }
        return grow_subtree(frame_, rules_, samples.data(), std::move(node), keeps_inner);
    }

    Draft grow_in_own_frame(Node node, std::span<const ReceivedParcel> parcels,
                            bool keeps_inner) const {
        const Index count = node.count();
        const Scratch<Sample> samples(count);
        const Scratch<Index> weights(frame_.weights != nullptr ? count : 0);
        const Scratch<std::byte> codes(count * rules_.columns() * frame_.code_bytes);
        Index first = 0;
        for (const auto& parcel : parcels) {
            std::ranges::copy(parcel.samples, &samples[first]);
            if (!parcel.weights.empty()) std::ranges::copy(parcel.weights, &weights[first]);
            const Index bytes = std::ssize(parcel.samples) * frame_.code_bytes;
            for (Index j = 0; j < rules_.columns() && bytes > 0; ++j) {
                std::ranges::copy(parcel.codes.subspan(j * bytes, bytes),
                                  &codes[(j * count + first) * frame_.code_bytes]);
            }
            first += std::ssize(parcel.samples);
        }
        for (Index i = 0; i < count; ++i) samples[i].row = static_cast<std::uint32_t>(i);

        Frame frame = frame_;
        frame.rows = count;
        frame.codes = codes.data();
        if (frame.weights != nullptr) frame.weights = weights.data();
        return grow_subtree(frame, rules_, samples.data(), std::move(node), keeps_inner);
    }

    void grow_received(const std::vector<Index>& wave, bool keeps_inner, const TakeBranch& take) {
        std::vector<Index> mine;
        std::ranges::copy_if(wave, std::back_inserter(mine),
                             [&](Index branch) { return holders_[branch] == ranks_.rank(); });
        std::vector<std::vector<ReceivedParcel>> parcels(mine.size());
        for (int from = 0; from < ranks_.size(); ++from) {
            std::span<const std::byte> message = messages_.incoming(from);
            for (auto& own : parcels) {
                const Index count = take_values<const Index>(message, 1).front();
                if (count > 0) own.emplace_back(message, count, shard_, rules_);
            }
        }
        ranks_.agree_on(team_.for_each({0, std::ssize(mine)}, [&](Index at) {
            Node node = tops_.branches[mine[at]].node;
            node.samples = {0, node.count()};
            take(mine[at], shard_.is_shared ? grow_in_shared_frame(node, parcels[at], keeps_inner)
                                            : grow_in_own_frame(node, parcels[at], keeps_inner));
        }));
    }

    const Team& team_;
    const Communicator& ranks_;
    const Shard& shard_;
    const Frame& frame_;
    const Rules& rules_;
    Tops& tops_;
    std::vector<int> holders_;
    AllToAll messages_;
};

}  // namespace

std::vector<int> grow_branches(const Team& team, const Shard& shard, const Rules& rules, Tops& tops,
                               Index wave_samples, bool keeps_inner, const TakeBranch& take) {
    return BranchGrower(team, shard, rules, tops).grow(wave_samples, keeps_inner, take);
}

}  // namespace shoal::trees
