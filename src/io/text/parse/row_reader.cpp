#include "io/text/parse/row_reader.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"

namespace shoal::text {
namespace {

std::string explanation_of(Fault fault) {
    if (fault == Fault::too_many_cells) {
        return fmt::format("the row has more than {} fields", format_count(most_columns));
    }
    return fmt::format("{}. Inside quotes, write a quote as \"\"",
                       fault == Fault::open_quote
                           ? "a quote is not closed"
                           : "a quote is not closed, or text follows the closing one");
}

}  // namespace

Passage passage_through(const TextFile& file, Range bytes, char delimiter) {
    Passage passage;
    std::string text;
    for (bytes.begin = file.line_start_in(bytes); !bytes.empty(); text.clear()) {
        bytes.begin = file.append_lines(bytes, text);
        passage.lines += count_lines(text);
        for (bool& inside : passage.ends_in_quotes)
            inside = ends_in_quotes(text, delimiter, inside);
    }
    return passage;
}

RowReader::RowReader(TextFile file, const Format& format, const Piece& piece)
    : file_(std::move(file)),
      format_(&format),
      unread_{file_.line_start_in(piece.bytes), piece.bytes.end},
      next_line_(piece.line) {
    if (!piece.in_quotes || unread_.empty()) return;
    // The piece starts inside a quoted cell of the previous piece's row. Reopen the quote and skip
    // the rest of that row.
    text_ += '"';
    load_until(unread_.end);
    split_next();
}

bool RowReader::next() {
    while (split_next()) {
        // In a single column, "" is how programs write a missing value.
        if (extent_of(cells_) > 0 || (format_->columns == 1 && cells_[0].quoted)) {
            check_width();
            cells_.resize(format_->columns);
            return true;
        }
        if (std::ssize(cells_) >= format_->columns) ++empty_rows_;
    }
    return false;
}

void RowReader::load_until(Index end) {
    text_.erase(0, used_);
    used_ = 0;
    unread_.begin = file_.append_lines({unread_.begin, end}, text_);
}

bool RowReader::split_next() {
    if (overran_ || (used_ == std::ssize(text_) && unread_.empty())) return false;
    if (used_ == std::ssize(text_)) load_until(unread_.end);
    row_line_ = next_line_;
    for (;;) {
        const std::string_view rest = std::string_view(text_).substr(used_);
        const Split split = split_row(rest, format_->delimiter, cells_);
        const std::string_view row = rest.substr(0, split.bytes);
        if (const auto zero = row.find('\0'); zero != std::string_view::npos) {
            throw input_error(file_.not_text(row_line_ + count_lines(row.substr(0, zero))));
        }
        if (split.bytes > longest_row) {
            throw input_error(
                fmt::format("{}: the row is longer than {}", place(), format_size(longest_row)));
        }
        if (split.fault == Fault::none) {
            if (split.bytes > longest_text) check_lengths();
            used_ += split.bytes;
            next_line_ += split.lines;
            return true;
        }
        // Load more text only while the open cell could still be within `longest_text`, even if it
        // were all doubled quotes.
        const bool may_close = split.fault == Fault::open_quote && unread_.begin < file_.size() &&
                               std::ssize(rest) - split.bytes <= 2 * longest_text + 2;
        if (!may_close) {
            throw input_error(fmt::format("{}: {}", place_of(row_line_ + split.lines),
                                          explanation_of(split.fault)));
        }
        overran_ = unread_.empty();
        load_until(overran_ ? std::min(unread_.begin + std::ssize(rest), file_.size())
                            : unread_.end);
    }
}

void RowReader::check_width() const {
    const Index count = std::ssize(cells_);
    if (count < format_->required || extent_of(cells_) > format_->columns) {
        throw input_error(
            fmt::format("{} has {}, but {} has {}. If the table is misread, give --delimiter, "
                        "--decimal or --skip",
                        place(), counted(count, "field"),
                        format_->header.empty() ? "the first row" : "the header",
                        count < format_->required ? format_->required : format_->columns));
    }
}

void RowReader::check_lengths() const {
    for (const Cell& cell : cells_) {
        if (cell.text_size() <= longest_text) continue;
        throw input_error(
            fmt::format("{} has a field of more than {}", place(), format_size(longest_text)));
    }
}

void RowReader::fail_as_changed() const {
    throw input_error(place() + " changed while it was read");
}

std::string RowReader::place_of(Index line) const {
    return fmt::format("{}, line {}", file_.path(), line);
}

}  // namespace shoal::text
