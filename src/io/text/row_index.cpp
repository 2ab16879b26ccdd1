#include "io/text/row_index.hpp"

#include <algorithm>
#include <mutex>

namespace shoal::text {
namespace {

constexpr Index most_pieces = Index{1} << 16;

// A census needs positions before the rows are numbered: piece * positions_per_piece + row in it.
constexpr Index positions_per_piece = Index{1} << 38;

/// Collective. Shares `count` tasks out in order, so the error agreed on is that of the first one.
/// Every rank gets all results.
template <std::size_t size, class Work>
std::vector<std::array<Index, size>> gather_each(Team& team, Index count, const Work& work) {
    const Communicator& ranks = team.communicator();
    const Range mine{count * ranks.rank() / ranks.size(),
                     count * (ranks.rank() + 1) / ranks.size()};
    std::vector<std::array<Index, size>> results(count);
    ranks.agree_on(team.for_each(mine, [&](Index i) { results[i] = work(i); }));
    const Bytes all =
        ranks.concatenate(std::as_bytes(std::span(results).subspan(mine.begin, mine.size())));
    std::ranges::copy(all, std::as_writable_bytes(std::span(results)).begin());
    return results;
}

/// Small tables are cut too, so that they take the same path as large ones.
Index piece_bytes(Index total) {
    return std::max(std::clamp<Index>(total / 64, 8, 1 << 18), ceil_div(total, most_pieces));
}

/// Collective. `line` is right only for each file's first piece, until `find_starts` runs.
std::vector<Piece> cut_into_pieces(Team& team, const RowIndex& index) {
    const auto shards = gather_each<3>(team, index.files.count(), [&](Index i) {
        const TextFile file = index.files.open(i);
        file.require_text();
        const Index above = lines_above_rows(file, index.format);
        return std::array{above, file.offset_of_line(above), file.size()};
    });
    Index total = 0;
    for (const auto& [above, begin, end] : shards) total += end - begin;
    const Index step = piece_bytes(total);

    std::vector<Piece> pieces;
    for (Index i = 0; i < std::ssize(shards); ++i) {
        const auto [above, begin, end] = shards[i];
        for (Index at = begin; at < end; at += step) {
            pieces.push_back(
                {.file = i, .bytes = {at, std::min(at + step, end)}, .line = above + 1});
        }
    }
    return pieces;
}

void keep_start(RowIndex& index) {
    constexpr Index enough = Index{4} << 20;
    Index kept = 0;
    Index all = 0;
    std::size_t count = 0;
    for (const Piece& piece : index.pieces) {
        all += piece.bytes.size();
        if (kept >= enough) continue;
        kept = all;
        ++count;
    }
    index.pieces.resize(count);
    if (kept < all) index.share_read = static_cast<double>(kept) / static_cast<double>(all);
}

/// Collective. Finds each piece's first line and quote state. It scans every piece as if from
/// inside and from outside quotes, and then chains the results through the file.
void find_starts(Team& team, RowIndex& index) {
    const auto passages = gather_each<3>(team, std::ssize(index.pieces), [&](Index i) {
        const Piece& piece = index.pieces[i];
        const TextFile file = index.files.open(piece.file);
        const auto [lines, ends] = passage_through(file, piece.bytes, index.format.delimiter);
        return std::array<Index, 3>{lines, ends[0] ? 1 : 0, ends[1] ? 1 : 0};
    });
    for (Index i = 1; i < std::ssize(index.pieces); ++i) {
        const Piece& before = index.pieces[i - 1];
        Piece& piece = index.pieces[i];
        if (piece.file != before.file) continue;
        const auto [lines, from_outside, from_inside] = passages[i - 1];
        piece.line = before.line + lines;
        piece.in_quotes = (before.in_quotes ? from_inside : from_outside) != 0;
    }
}

/// Collective.
void count_rows(Team& team, RowIndex& index, Census& census) {
    std::mutex census_mutex;
    const auto counts = gather_each<2>(team, std::ssize(index.pieces), [&](Index i) {
        RowReader reader = index.reader_of(i);
        Index rows = 0;
        if (reader.next()) {
            Census own(index.format.columns);
            do {
                own.add(reader.cells(), i * positions_per_piece + rows++, index.format.missing);
            } while (reader.next());
            const std::lock_guard lock(census_mutex);
            census.merge(own);
        }
        return std::array{rows, reader.empty_rows()};
    });
    for (Index i = 0; i < std::ssize(counts); ++i) {
        const auto [rows, empty_rows] = counts[i];
        index.pieces[i].row = index.rows;
        index.rows += rows;
        index.empty_rows += empty_rows;
    }
    team.communicator().combine(census.sums(), Communicator::Operation::sum);
    team.communicator().combine(census.minima(), Communicator::Operation::min);
    team.communicator().combine(census.bits(), Communicator::Operation::bit_or);
}

}  // namespace

Index RowIndex::piece_of(Index row) const {
    return std::ranges::upper_bound(pieces, row, {}, &Piece::row) - pieces.begin() - 1;
}

Index RowIndex::row_at(Index census_position) const {
    return pieces[census_position / positions_per_piece].row +
           census_position % positions_per_piece;
}

RowIndex index_rows(Team& team, const TextFiles& files, const Format& format, bool only_start,
                    Census& census) {
    RowIndex index{files, format};
    index.pieces = cut_into_pieces(team, index);
    if (only_start) keep_start(index);
    find_starts(team, index);
    count_rows(team, index, census);
    return index;
}

const RowReader& Cursor::move_to(Index row) {
    if (!reader_ || row < row_ || row >= piece_end_) {
        const Index piece = index_->piece_of(row);
        const bool is_last = piece + 1 == std::ssize(index_->pieces);
        reader_.emplace(index_->reader_of(piece));
        row_ = index_->pieces[piece].row - 1;
        piece_end_ = is_last ? index_->rows : index_->pieces[piece + 1].row;
    }
    for (; row_ < row; ++row_) {
        if (!reader_->next()) reader_->fail_as_changed();
    }
    return *reader_;
}

}  // namespace shoal::text
