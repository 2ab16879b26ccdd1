#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <list>
#include <mutex>

#include "io/source/source.hpp"
#include "io/text/open_files.hpp"
#include "io/text/parse/fields.hpp"
#include "io/text/row_index.hpp"
#include "shoal/core/text.hpp"

namespace shoal::text {
namespace {

/// Every cell was checked when the table was opened, so a failure now means that the file changed.
template <class T>
T as_before(std::optional<T> value, const RowReader& reader) {
    if (!value) reader.fail_as_changed();
    return *value;
}

class TextSource final : public Source {
public:
    TextSource(SourceLayout layout, RowIndex index, std::vector<DateOrder> date_orders,
               Index threads)
        : Source(std::move(layout)),
          index_(std::move(index)),
          date_orders_(std::move(date_orders)),
          threads_(threads) {}

    std::vector<Array> read(const ReadRequest& request) const override {
        std::vector<Array> singles;
        singles.reserve(request.single_fields.size());
        for (const Index field : request.single_fields) {
            singles.emplace_back(layout().fields[field].type, Shape{request.rows.size()});
        }
        std::list<Cursor> cursor = borrow_cursor(request.rows.begin);
        Index row = request.rows.begin;
        try {
            for (; row < request.rows.end; ++row) {
                store_row(cursor.front().move_to(row), request, row - request.rows.begin, singles);
            }
        } catch (const Error& error) {
            throw error.at_row(row);
        }
        const std::lock_guard lock(mutex_);
        idle_.splice(idle_.begin(), cursor);
        if (std::ssize(idle_) > threads_) idle_.pop_back();
        return singles;
    }

    std::string place(Index row) const override { return Cursor(index_).move_to(row).place(); }

    Index cache_bytes() const override {
        Index row_bytes = 0;
        for (const Field& field : layout().fields) row_bytes += field.text_width + 3;
        // A cursor holds a run of lines, as bytes and as text, and the cells of one row.
        const Index cursor = (Index{1} << 20) + 2 * std::min(row_bytes, longest_row) +
                             index_.format.columns * Index{sizeof(Cell)};
        return 2 * threads_ * cursor + std::ssize(index_.pieces) * Index{sizeof(Piece)} +
               (index_.files.packed ? index_.files.packed->cache_bytes() : 0);
    }

private:
    /// The idle cursor nearest before `row` in its piece, usually this thread's last. Else a new
    /// one.
    std::list<Cursor> borrow_cursor(Index row) const {
        std::list<Cursor> borrowed;
        const std::lock_guard lock(mutex_);
        auto nearest = idle_.end();
        for (auto cursor = idle_.begin(); cursor != idle_.end(); ++cursor) {
            if (cursor->row() > row || index_.piece_of(cursor->row()) != index_.piece_of(row)) {
                continue;
            }
            if (nearest == idle_.end() || cursor->row() > nearest->row()) nearest = cursor;
        }
        if (nearest == idle_.end()) {
            borrowed.emplace_back(index_);
        } else {
            borrowed.splice(borrowed.end(), idle_, nearest);
        }
        return borrowed;
    }

    void store_row(const RowReader& reader, const ReadRequest& request, Index i,
                   std::vector<Array>& singles) const {
        const std::span<const std::string> missing = index_.format.missing;
        Index at = i * std::ssize(request.matrix_fields);
        for (const Index field : request.matrix_fields) {
            const double value = number_at(reader, field);
            if (request.precision == Precision::float32) {
                static_cast<float*>(request.matrix)[at++] = static_cast<float>(value);
            } else {
                static_cast<double*>(request.matrix)[at++] = value;
            }
        }
        for (Index k = 0; k < std::ssize(singles); ++k) {
            const Index field = request.single_fields[k];
            const Cell& cell = reader.cells()[field];
            Array& out = singles[k];
            if (out.type() == Type::f64) {
                out.data<double>()[i] = as_before(cell_to_real(cell, missing), reader);
            } else if (out.type() == Type::i64) {
                out.data<std::int64_t>()[i] = as_before(to_whole<std::int64_t>(cell.raw), reader);
            } else if (out.type() == Type::u64) {
                out.data<std::uint64_t>()[i] = as_before(to_whole<std::uint64_t>(cell.raw), reader);
            } else {
                out.texts()[i] = text_at(reader, field);
            }
        }
    }

    double number_at(const RowReader& reader, Index column) const {
        const Field& field = layout().fields[column];
        const std::string_view cell = reader.cells()[column].raw;
        if (!field.date && !field.boolean) {
            const double value =
                as_before(cell_to_real(reader.cells()[column], index_.format.missing), reader);
            return value == 0 && field.type == Type::i64 ? 0 : value;  // not -0
        }
        if (is_missing(cell, index_.format.missing)) return NAN;
        if (field.boolean) return as_before(parse_boolean(trimmed(cell)), reader) ? 1 : 0;
        const WrittenDate date = as_before(WrittenDate::parse(trimmed(cell)), reader);
        return as_before(date.instant(date_orders_[column]), reader).days();
    }

    std::string text_at(const RowReader& reader, Index column) const {
        const Field& field = layout().fields[column];
        const Cell& cell = reader.cells()[column];
        if (field.role == Field::Role::label) return cell.text();
        // In a text column, a quoted "NA" is a value. The words given to --na are missing even in
        // quotes.
        const bool is_spelled_out =
            cell.quoted && !field.numeric && !trimmed(cell.raw).empty() &&
            std::ranges::count(index_.format.missing, trimmed(cell.raw)) == 0;
        if (!is_spelled_out && is_missing(cell.raw, index_.format.missing)) return "";
        if (field.boolean) return std::string(trimmed(cell.raw));
        if (!field.date) return cell.text();
        return as_before(WrittenDate::parse(trimmed(cell.raw)), reader)
            .iso_text(date_orders_[column]);
    }

    RowIndex index_;
    std::vector<DateOrder> date_orders_;
    Index threads_;
    mutable std::mutex mutex_;
    mutable std::list<Cursor> idle_;  ///< The most recent first
};

/// Collective. One rank looks the cells up.
void add_doubts(const Communicator& ranks, const RowIndex& index, Verdict& verdict) {
    if (verdict.suspects.empty()) return;
    const auto doubts = ranks.from_root([&] {
        std::vector<std::string> messages;
        Cursor cursor(index);
        for (const Suspect& suspect : verdict.suspects) {
            const RowReader& row = cursor.move_to(index.row_at(suspect.position));
            messages.push_back(
                doubt_about(suspect, verdict, row.place(), row.cells()[suspect.column]));
        }
        return messages;
    });
    for (Index k = 0; k < std::ssize(doubts); ++k) {
        verdict.fields[verdict.suspects[k].column].doubt = doubts[k];
    }
}

/// A spreadsheet's sums cannot be told from a row for certain, so they stay, with a warning.
std::string warning_of_totals(const RowIndex& index) {
    Cursor cursor(index);
    const RowReader& last = cursor.move_to(index.rows - 1);
    std::string first = last.cells()[0].text();
    for (char& letter : first) letter = static_cast<char>(std::tolower(letter & 0xff));
    if (first != "total" && first != "totals" && first != "grand total" && first != "sum")
        return {};
    return last.place() + " looks like a row of totals, but is read as data. If it is, delete it";
}

/// Collective.
void add_remarks(const Team& team, const RowIndex& index, const Verdict& verdict,
                 SourceLayout& layout) {
    layout.notes = index.format.notes;
    if (verdict.decimal == ',') layout.notes.emplace_back("the decimal mark is a comma");
    layout.notes.push_back(note_on_gzip(team, index.files));
    layout.warnings = index.format.warnings;
    std::ranges::copy(verdict.warnings, std::back_inserter(layout.warnings));
    layout.warnings.push_back(
        team.communicator().from_root([&] { return warning_of_totals(index); }));
    if (index.empty_rows > 0) {
        layout.warnings.push_back(
            fmt::format("skipped {}. To keep one as missing values, write NA in it",
                        counted(index.empty_rows, "empty row")));
    }
    std::erase(layout.notes, "");
    std::erase(layout.warnings, "");
}

}  // namespace
}  // namespace shoal::text

namespace shoal {

std::unique_ptr<Source> open_text_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options) {
    if (files.empty()) throw input_error("no file to read");
    const std::string name = name_of_shards(files[0], std::ssize(files));
    const Communicator& ranks = team.communicator();
    const text::TextFiles opened =
        text::open_files(team, files, options.encoding, options.only_start);
    const text::Format format = ranks.from_root([&] { return text::find_format(opened, options); });
    if (format.columns == 0) throw input_error(name + " has no rows");

    text::Census census(format.columns);
    text::RowIndex index = text::index_rows(team, opened, format, options.only_start, census);
    if (index.rows == 0) throw input_error(name + " has no rows");
    text::Verdict verdict = text::judge_columns(format, census, options.verbatim_names());
    text::add_doubts(ranks, index, verdict);

    SourceLayout layout{.name = name,
                        .rows = index.rows,
                        .fields = std::move(verdict.fields),
                        .named = !format.header.empty(),
                        .date_order = verdict.table_order};
    text::add_remarks(team, index, verdict, layout);
    if (index.share_read < 1) {
        layout.readable_rows = index.rows;
        layout.rows = static_cast<Index>(static_cast<double>(index.rows) / index.share_read);
    }
    return std::make_unique<text::TextSource>(std::move(layout), std::move(index),
                                              std::move(verdict.date_orders), team.threads());
}

}  // namespace shoal
