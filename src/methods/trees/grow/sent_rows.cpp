// For each node, a message has the number of rows, their derivatives and then their codes.

#include "methods/trees/grow/sent_rows.hpp"

#include <cstring>
#include <numeric>

#include "methods/trees/split/packed_histograms.hpp"

namespace shoal::trees {

SentRows::SentRows(const Communicator& ranks, const Frame& frame, Index columns)
    : ranks_(ranks), frame_(frame), columns_(columns), messages_(ranks), unread_(ranks.size()) {}

Index SentRows::stride_for(int rank) const {
    return Frame::stride_for(ranks_.share_of(columns_, rank).size());
}

Index SentRows::bytes_of_row() const {
    Index bytes = 0;
    for (int rank = 0; rank < ranks_.size(); ++rank)
        bytes += Index{sizeof(Derivatives)} + stride_for(rank);
    return bytes;
}

void SentRows::send(BareSamples samples, std::span<const Range> nodes) {
    std::vector<Index> sizes(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank) {
        for (const Range node : nodes)
            sizes[rank] += 8 + node.size() * (Index{sizeof(Derivatives)} + stride_for(rank));
    }
    messages_.prepare(std::move(sizes));
    for (int rank = 0; rank < ranks_.size(); ++rank) {
        const Range theirs = ranks_.share_of(columns_, rank);
        const Index stride = stride_for(rank);
        std::span<std::byte> room = messages_.outgoing(rank);
        for (const Range node : nodes) {
            take_values<Index>(room, 1).front() = node.size();
            Derivatives* derivatives = take_values<Derivatives>(room, node.size()).data();
            std::uint8_t* codes = take_values<std::uint8_t>(room, node.size() * stride).data();
            for (const std::uint32_t row : samples.rows_in(node)) {
                *derivatives++ = samples.derivatives[row];
                // In whole words, of which the last may reach into the next row or the padding.
                const std::uint8_t* own =
                    frame_.codes_by_rows + row * frame_.row_stride + theirs.begin;
                for (Index at = 0; at < stride; at += 8, codes += 8)
                    std::memcpy(codes, own + at, 8);
            }
        }
    }
    messages_.run();
    for (int rank = 0; rank < ranks_.size(); ++rank) unread_[rank] = messages_.incoming(rank);
}

void SentRows::count_next(const std::vector<Index>& starts, Index* bins) {
    std::vector<Index> columns(starts.size() - 1);
    std::iota(columns.begin(), columns.end(), 0);
    std::fill_n(bins, starts.back(), 0);
    for (std::span<const std::byte>& message : unread_) {
        const Index count = take_values<const Index>(message, 1).front();
        const Scratch<std::uint32_t> rows(count);
        std::iota(rows.data(), rows.data() + count, 0);
        const BareSamples samples{rows.data(), nullptr,
                                  take_values<const Derivatives>(message, count).data()};
        Frame sent{.row_stride = stride_for(ranks_.rank())};
        sent.codes_by_rows =
            take_values<const std::uint8_t>(message, count * sent.row_stride).data();
        if (!columns.empty())
            add_compact_by_rows(sent, samples, {0, count}, columns, starts.data(), bins,
                                Counting::onwards);
    }
}

}  // namespace shoal::trees
