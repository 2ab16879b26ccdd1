#include "table/rows/column_strips.hpp"

#include <cstring>
#include <numeric>

namespace shoal {
namespace {

/// Collective. The place of each block's first row among the rows that the table keeps, and then
/// their number.
std::vector<Index> starts_of_blocks(const Table& table) {
    const Partition& partition = table.partition();
    std::vector<Index> starts(partition.blocks() + 1);
    if (table.rows() == partition.rows()) {
        for (Index b = 0; b < partition.blocks(); ++b) starts[b + 1] = partition.rows_in(b).end;
        return starts;
    }
    starts = count_over(table, std::ssize(starts), [](const Block& block, std::span<Index> counts) {
        counts[block.number + 1] = block.rows();
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return starts;
}

Range blocks_of_rank(const Table& table, int rank) {
    return table.partition().dealt_to(table.partition().ranks(), rank).my_blocks();
}

}  // namespace

ColumnStrips::ColumnStrips(const Table& table, Layout layout)
    : table_(table), layout_(layout), padded_rows_(round_up(table.rows(), layout.row_multiple)) {
    const Communicator& ranks = table.communicator();
    ranks.agree([&] { values_.reserve(my_strips().size() * padded_rows_ * strip_row_bytes()); });
    if (table.schema().weighted) weights_.resize(table.rows());

    const std::vector<Index> starts = starts_of_blocks(table);
    const Index together = ranks.combined(table.team().threads(), Communicator::Operation::min);
    const Index most =
        ranks.combined(table.partition().my_blocks().size(), Communicator::Operation::max);
    for (Index first = 0; first < most; first += together) deal(first, together, starts);

    for (Index s = my_strips().begin; s < my_strips().end; ++s)
        std::memset(values_of(s) + table.rows() * strip_row_bytes(), 0,
                    (padded_rows_ - table.rows()) * strip_row_bytes());
    if (weights_.empty()) return;
    const Range mine = table.partition().my_blocks();
    weights_ = ranks.concatenate_values(
        Vector(weights_.begin() + starts[mine.begin], weights_.begin() + starts[mine.end]));
}

Index ColumnStrips::bytes_for(const Table& table, Layout layout) {
    const Index ranks = table.partition().ranks();
    const Index panels = ceil_div(table.columns(), layout.panel_columns());
    const Index own = ceil_div(panels, ranks) * layout.panel_columns();
    const Index in_transit = table.team().threads() * table.partition().block_rows() *
                             (ranks > 1 ? panels * layout.panel_columns() + ranks * own : 0);
    return (round_up(table.rows(), layout.row_multiple) * own + in_transit) *
           bytes_of(table.schema().precision);
}

Range ColumnStrips::panels_of(int rank) const {
    return table_.communicator().share_of(ceil_div(table_.columns(), layout_.panel_columns()),
                                          rank);
}

Range ColumnStrips::strips_in(Range panels) const {
    const Index all = ceil_div(table_.columns(), layout_.strip_columns);
    return {std::min(all, panels.begin * layout_.strips_in_panel),
            std::min(all, panels.end * layout_.strips_in_panel)};
}

Index ColumnStrips::strip_row_bytes() const {
    return layout_.strip_columns * bytes_of(table_.schema().precision);
}

std::byte* ColumnStrips::values_of(Index number) const {
    return &values_[(number - my_strips().begin) * padded_rows_ * strip_row_bytes()];
}

Rows ColumnStrips::strip(Index number) const {
    return {values_of(number), table_.schema().precision, padded_rows_, layout_.strip_columns};
}

void ColumnStrips::cut(const Block& block, Range strips, std::byte* out, Index strip_bytes) const {
    const Index width = strip_row_bytes();
    const Index row_bytes = table_.columns() * bytes_of(table_.schema().precision);
    for (Index s = strips.begin; s < strips.end; ++s, out += strip_bytes) {
        const Index used = std::min(width, row_bytes - s * width);
        for (Index i = 0; i < block.rows(); ++i) {
            std::memcpy(out + i * width, block.features.bytes().data() + i * row_bytes + s * width,
                        used);
            if (used < width) std::memset(out + i * width + used, 0, width - used);
        }
    }
}

void ColumnStrips::deal(Index first, Index count, const std::vector<Index>& block_starts) {
    const Communicator& ranks = table_.communicator();
    const Index width = strip_row_bytes();
    const auto blocks_of = [&](int rank) {
        const Range all = blocks_of_rank(table_, rank);
        return Range{std::min(all.end, all.begin + first),
                     std::min(all.end, all.begin + first + count)};
    };
    const auto rows_of = [&](int rank) {
        return Range{block_starts[blocks_of(rank).begin], block_starts[blocks_of(rank).end]};
    };

    // What leaves this rank is laid out as strips of only its own rows.
    const Range rows = rows_of(ranks.rank());
    const Range mine = my_strips();
    const Index strips = strips_of(ranks.size() - 1).end;
    const Scratch<std::byte> leaving((strips - mine.size()) * rows.size() * width);
    const auto leaving_at = [&](Index strip) {
        return leaving.data() +
               (strip < mine.end ? strip : strip - mine.size()) * rows.size() * width;
    };
    ranks.agree_on(table_.team().for_each(blocks_of(ranks.rank()), [&](Index number) {
        table_.with_block(number, [&](const Block& block) {
            const Index start = block_starts[number];
            if (block.rows() != block_starts[number + 1] - start)
                throw input_error("the data changed while it was read");
            const Index offset = (start - rows.begin) * width;
            cut(block, {0, mine.begin}, leaving_at(0) + offset, rows.size() * width);
            if (!mine.empty())
                cut(block, mine, values_of(mine.begin) + start * width, padded_rows_ * width);
            cut(block, {mine.end, strips}, leaving_at(mine.end) + offset, rows.size() * width);
            for (Index i = 0; i < block.rows() && !weights_.empty(); ++i)
                weights_[start + i] = block.weight(i);
        });
    }));

    std::vector<Index> arrivals{0};
    for (int rank = 0; rank < ranks.size(); ++rank)
        arrivals.push_back(arrivals.back() +
                           (rank == ranks.rank() ? 0 : rows_of(rank).size() * mine.size() * width));
    const Scratch<std::byte> arriving(arrivals.back());
    std::vector<Communicator::Outgoing> outgoing;
    std::vector<Communicator::Incoming> incoming;
    for (int rank = 0; rank < ranks.size(); ++rank) {
        if (rank == ranks.rank()) continue;
        const Range theirs = strips_of(rank);
        if (!theirs.empty())
            outgoing.push_back(
                {rank, std::span(leaving_at(theirs.begin), theirs.size() * rows.size() * width)});
        incoming.push_back({rank, std::span(arriving.data() + arrivals[rank],
                                            arriving.data() + arrivals[rank + 1])});
    }
    ranks.transfer(outgoing, incoming);
    for (const auto& [rank, bytes] : incoming) {
        const Index each = rows_of(rank).size() * width;
        for (Index s = 0; s < mine.size() && each > 0; ++s)
            std::memcpy(values_of(mine.begin + s) + rows_of(rank).begin * width, &bytes[s * each],
                        each);
    }
}

}  // namespace shoal
