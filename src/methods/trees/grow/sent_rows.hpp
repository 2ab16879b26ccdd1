#pragma once

#include "methods/trees/split/histogram.hpp"
#include "parallel/all_to_all.hpp"

namespace shoal::trees {

/// Counts the compact histograms of nodes that have so few rows that these are less to send than
/// the histograms. Each rank gets every row's derivatives, and its codes in the rank's share of the
/// columns. Most nodes of a tree with hundreds of leaves are that small.
class SentRows {
public:
    /// The frame must have its codes by rows.
    SentRows(const Communicator& ranks, const Frame& frame, Index columns);

    /// What a row takes in the messages to all ranks.
    Index bytes_of_row() const;

    /// Collective. Sends this rank's samples of some nodes.
    void send(BareSamples samples, std::span<const Range> nodes);

    /// Writes the histograms of the next of those nodes, for this rank's columns.
    void count_next(const std::vector<Index>& starts, Index* bins);

private:
    Index stride_for(int rank) const;

    const Communicator& ranks_;
    const Frame& frame_;
    Index columns_;
    AllToAll messages_;
    std::vector<std::span<const std::byte>> unread_;  // from each rank
};

}  // namespace shoal::trees
