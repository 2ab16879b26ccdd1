#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <list>
#include <mutex>
#include <set>

#include "core/text.hpp"
#include "io/source.hpp"
#include "io/text/parse/fields.hpp"
#include "io/text/row_index.hpp"

namespace shoal::text {
namespace {

/// Every cell was checked when the table was opened.
template <class T>
T as_before(std::optional<T> value, const RowReader& reader) {
    if (!value) reader.fail_as_changed();
    return *value;
}

class TextSource final : public Source {
public:
    TextSource(SourceLayout layout, RowIndex index, Index threads)
        : Source(std::move(layout)), index_(std::move(index)), threads_(threads) {}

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
            throw Error(error.status(), error.what(), row);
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
        return 2 * threads_ * cursor + std::ssize(index_.pieces) * Index{sizeof(Piece)};
    }

private:
    /// The one that stopped just before `row`, which is mostly this thread's last, or a new one.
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
            double value = as_before(to_real(reader.cells()[field].raw, missing), reader);
            if (value == 0 && layout().fields[field].type == Type::i64) value = 0;  // not -0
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
                out.data<double>()[i] = as_before(to_real(cell.raw, missing), reader);
            } else if (out.type() == Type::i64) {
                out.data<std::int64_t>()[i] = as_before(to_whole<std::int64_t>(cell.raw), reader);
            } else if (out.type() == Type::u64) {
                out.data<std::uint64_t>()[i] = as_before(to_whole<std::uint64_t>(cell.raw), reader);
            } else if (layout().fields[field].role == Field::Role::label ||
                       !is_missing(cell.raw, missing)) {
                out.texts()[i] = cell.text();
            }
        }
    }

    RowIndex index_;
    Index threads_;
    mutable std::mutex mutex_;
    mutable std::list<Cursor> idle_;  ///< The most recent first
};

std::string name_of_table(const std::vector<std::string>& files) {
    if (files.size() == 1) return files[0];
    return fmt::format("{} and {}", files[0], counted(std::ssize(files) - 1, "more file"));
}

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

void keep_verbatim(const std::vector<std::string>& entries, const Census& census,
                   std::vector<Field>& fields) {
    std::set<std::string> names(entries.begin(), entries.end());
    for (const std::string& entry : entries)
        std::ranges::move(split(entry, ','), std::inserter(names, names.end()));
    for (Index j = 0; j < std::ssize(fields); ++j) {
        // Whole numbers have one spelling anyway, and stay numbers as labels.
        if (fields[j].type != Type::f64 || !names.contains(fields[j].name)) continue;
        fields[j].type = Type::text;
        fields[j].text_width = census.width(j);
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

std::vector<std::string> notes_on(const RowIndex& index, const Verdict& verdict) {
    std::vector<std::string> notes = index.format.notes;

    if (verdict.decimal == ',') notes.emplace_back("the decimal mark is a comma");
    if (index.empty_rows > 0) {
        notes.push_back(fmt::format("skipped {}. To keep one as missing values, write NA in it",
                                    counted(index.empty_rows, "empty row")));
    }
    return notes;
}

}  // namespace
}  // namespace shoal::text

namespace shoal {

std::unique_ptr<Source> open_text_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options) {
    if (files.empty()) throw input_error("no file to read");
    const std::string name = text::name_of_table(files);
    if (!options.dataset.empty() || options.transpose.value_or(false)) {
        throw input_error(fmt::format("{} is for HDF5 files, and {} is a text table",
                                      options.dataset.empty() ? "--transpose" : "--dataset",
                                      files[0]));
    }
    const Communicator& ranks = team.communicator();
    const text::Format format = ranks.from_root([&] { return text::find_format(files, options); });
    if (format.columns == 0) throw input_error(name + " has no rows");

    text::Census census(format.columns);
    text::RowIndex index = text::index_rows(team, files, format, options.only_start, census);
    if (index.rows == 0) throw input_error(name + " has no rows");
    text::Verdict verdict = text::judge_columns(format, census);
    text::add_doubts(ranks, index, verdict);
    text::keep_verbatim(options.verbatim, census, verdict.fields);

    SourceLayout layout{.name = name,
                        .rows = index.rows,
                        .fields = std::move(verdict.fields),
                        .named = !format.header.empty(),
                        .notes = text::notes_on(index, verdict),
                        .warning = ranks.from_root([&] { return text::warning_of_totals(index); })};
    if (index.share_read < 1) {
        layout.readable_rows = index.rows;
        layout.rows = static_cast<Index>(static_cast<double>(index.rows) / index.share_read);
    }
    return std::make_unique<text::TextSource>(std::move(layout), std::move(index), team.threads());
}

}  // namespace shoal
