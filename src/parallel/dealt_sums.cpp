#include "parallel/dealt_sums.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace shoal {
namespace {

/// With fewer ranks on a node, messages are as fast as shared memory.
constexpr int fewest_sharing_ranks = 3;

std::vector<Index> starts_of(std::span<const Index> lengths) {
    std::vector<Index> starts(lengths.size() + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    return starts;
}

}  // namespace

DealtSums::DealtSums(Communicator ranks, std::span<const Index> most, Index spare_bytes)
    : ranks_(std::move(ranks)), starts_(starts_of(most)) {
    if (ranks_.size() < fewest_sharing_ranks) return;
    const Communicator node = ranks_.on_this_node();
    const Index largest_node = ranks_.combined(node.size(), Communicator::Operation::max);
    // A rank touches only its own terms and those that it sums, in two sets of slots.
    const Index slot_bytes = 2 * 8 * starts_.back();
    const Index room = bytes_for(starts_.back()) <= spare_bytes ? largest_node * slot_bytes : -1;
    if (largest_node < fewest_sharing_ranks ||
        NodeMemory::capacity(ranks_, room) < largest_node * slot_bytes)
        return;

    node_rank_ = node.rank();
    node_size_ = node.size();
    memory_.emplace(ranks_, node_size_ * slot_bytes, NodeMemory::Contents::any);
    const auto places = ranks_.gather_each(std::array{node_rank_, node_size_});
    for (int rank = 0; rank < ranks_.size(); ++rank) {
        if (ranks_.rank() % places[rank][1] == places[rank][0]) senders_.push_back(rank);
    }
}

/// Rounds use two sets of slots in turn, so that no rank overwrites terms that are still being
/// read.
Index* DealtSums::slot(int rank, int from) const {
    const Index first = (round_ % 2 * starts_.back() + starts_[rank]) * node_size_;
    return reinterpret_cast<Index*>(memory_.value().data()) + first + from * lengths_[rank];
}

void DealtSums::begin(std::vector<Index> lengths) {
    lengths_ = std::move(lengths);
    ++round_;
    if (memory_) return;
    starts_ = starts_of(lengths_);
    terms_.reserve(starts_.back());
}

Index* DealtSums::terms_for(int rank) const {
    return memory_ ? slot(rank, node_rank_) : terms_.data() + starts_[rank];
}

void DealtSums::sum_on_node(int rank, Index* sums) const {
    const Index length = lengths_[rank];
    std::copy_n(slot(rank, 0), length, sums);
    for (int from = 1; from < node_size_; ++from)
        std::transform(sums, sums + length, slot(rank, from), sums, std::plus());
}

/// For exactly two ranks. MPI's reduce-scatter would make extra copies of the terms and the sums.
void DealtSums::swap_with_other_rank(std::span<Index> mine) const {
    const int other = 1 - ranks_.rank();
    const std::span theirs(terms_for(other), lengths_[other]);
    ranks_.transfer(std::array{Communicator::Outgoing{other, std::as_bytes(theirs)}},
                    std::array{Communicator::Incoming{other, std::as_writable_bytes(mine)}});
    std::transform(mine.begin(), mine.end(), terms_for(ranks_.rank()), mine.begin(), std::plus());
}

void DealtSums::finish(std::span<Index> mine) {
    if (ranks_.size() == 2) return swap_with_other_rank(mine);
    if (!memory_)
        return ranks_.sum_and_deal(std::span(terms_.data(), starts_.back()), lengths_, mine);
    memory_->synchronize();

    Index total = 0;
    for (int rank = node_rank_; rank < ranks_.size(); rank += node_size_) total += lengths_[rank];
    Index* next = terms_.reserve(total);
    std::ranges::fill(mine, 0);
    std::vector<Communicator::Outgoing> outgoing;
    for (int rank = node_rank_; rank < ranks_.size(); rank += node_size_) {
        if (rank == ranks_.rank()) {
            sum_on_node(rank, mine.data());
            continue;
        }
        sum_on_node(rank, next);
        outgoing.push_back({rank, std::as_bytes(std::span(next, lengths_[rank]))});
        next += lengths_[rank];
    }
    ranks_.send_during(outgoing, [&] {
        const Scratch<Index> more(std::ssize(mine));
        for (const int sender : senders_) {
            if (sender == ranks_.rank()) continue;
            ranks_.receive(std::as_writable_bytes(more.first(std::ssize(mine))), sender);
            std::transform(mine.begin(), mine.end(), more.data(), mine.begin(), std::plus());
        }
    });
}

}  // namespace shoal
