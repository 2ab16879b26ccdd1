#include "methods/trees/data/dealt_columns.hpp"

#include <numeric>

namespace shoal::trees {

bool DealtColumns::suits(const CodedTable& coded) {
    Index bins = 0;
    for (const ColumnBins& column : coded.binning().columns) bins += column.codes();
    // A row's derivatives, which travel once for a tree, are as large as a bin.
    const Index rows = coded.table().rows();
    return coded.table().communicator().size() > 1 && rows <= bins && rows < Index{1} << 31;
}

Index DealtColumns::bytes_for(const CodedTable& coded) {
    const Table& table = coded.table();
    const Index ranks = table.partition().ranks();
    const Index stride = Frame::stride_for(ceil_div(table.columns(), ranks));
    constexpr Index gathered_bytes = 2 * (16 + 4);  // derivatives and numbers, and their messages
    return table.rows() * (stride + gathered_bytes) +
           table.partition().most_rows() * ranks * stride;
}

DealtColumns::DealtColumns(const CodedTable& coded) : coded_(coded), frame_(coded.frame()) {
    const Communicator& ranks = coded.table().communicator();
    const Index p = coded.table().columns();
    columns_.resize(ranks.share_of(p).size());
    std::iota(columns_.begin(), columns_.end(), 0);
    const std::vector<Index> rows_of_rank = ranks.gather_each(coded.rows());
    frame_.rows = std::reduce(rows_of_rank.begin(), rows_of_rank.end());
    frame_.row_stride = Frame::stride_for(std::ssize(columns_));

    std::vector<Buffer<std::uint8_t>> parts;
    std::vector<Communicator::Outgoing> outgoing;
    std::vector<Communicator::Incoming> incoming;
    ranks.agree([&] {
        std::uint8_t* next = codes_.reserve(frame_.rows * frame_.row_stride + 1);
        for (int rank = 0; rank < ranks.size(); ++rank) {
            const Range theirs = ranks.share_of(p, rank);
            const std::span part(parts.emplace_back(coded.frame().by_rows(theirs)).data(),
                                 coded.rows() * Frame::stride_for(theirs.size()));
            outgoing.push_back({rank, std::as_bytes(part)});
            const std::span place(next, rows_of_rank[rank] * frame_.row_stride);
            incoming.push_back({rank, std::as_writable_bytes(place)});
            next += place.size();
        }
    });
    ranks.transfer(outgoing, incoming);
    frame_.codes = nullptr;
    frame_.weights = nullptr;
    frame_.codes_by_rows = codes_.data();
}

std::vector<std::uint32_t> DealtColumns::gather_rows(std::span<const std::uint32_t> own) const {
    std::vector<std::uint32_t> rows(own.begin(), own.end());
    for (std::uint32_t& row : rows) row += static_cast<std::uint32_t>(coded_.first_row());
    return coded_.table().communicator().concatenate_values(rows);
}

}  // namespace shoal::trees
