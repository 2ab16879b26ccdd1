#include "parallel/all_to_all.hpp"

namespace shoal {

void AllToAll::Messages::lay_out(std::vector<Index> sizes) {
    sizes_ = std::move(sizes);
    starts_.assign(1, 0);
    for (const Index size : sizes_) starts_.push_back(starts_.back() + round_up(size, 8));
    if (starts_.back() <= capacity_) return;
    // Headroom: the next exchange is seldom much larger.
    capacity_ = starts_.back() + starts_.back() / 8;
    memory_.reserve(capacity_);
}

void AllToAll::prepare(std::vector<Index> sizes) {
    outgoing_.lay_out(std::move(sizes));
}

void AllToAll::run() {
    std::vector<Index> sizes = ranks_.exchange_counts(outgoing_.sizes());
    sizes[ranks_.rank()] = 0;
    incoming_.lay_out(std::move(sizes));
    std::vector<Communicator::Outgoing> sent;
    std::vector<Communicator::Incoming> received;
    for (int step = 1; step < ranks_.size(); ++step) {
        const int to = (ranks_.rank() + step) % ranks_.size();
        const int from = (ranks_.rank() + ranks_.size() - step) % ranks_.size();
        sent.push_back({to, outgoing_.message(to)});
        received.push_back({from, incoming_.message(from)});
    }
    ranks_.transfer(sent, received);
}

}  // namespace shoal
