#include "io/output/csv_file.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <numeric>

#include "core/files.hpp"
#include "core/unicode.hpp"
#include "io/text/parse/cells.hpp"
#include "parallel/shared_file.hpp"
#include "shoal/core/text.hpp"
#include "shoal/io/result_file.hpp"
#include "table/rows/row_pieces.hpp"
#include "table/rows/text_outputs.hpp"

namespace shoal {
namespace {

/// A spreadsheet runs a cell that starts with = + - @, tab or CR, unless an apostrophe precedes it.
bool could_be_formula(std::string_view text) {
    const std::size_t first = text.find_first_not_of(' ');
    if (first == std::string_view::npos ||
        std::string_view("=+-@\t\r").find(text[first]) == std::string_view::npos)
        return false;
    return !std::isfinite(parse_real(text).value_or(NAN));
}

void append_text(std::string_view text, std::string& line) {
    // One byte that is not UTF-8 would make readers misread or refuse the whole file.
    std::string mended;
    if (!is_ascii(text)) text = mended = with_escapes(text, [](char32_t) { return false; });
    const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos ||
                        text.starts_with(' ') || text.ends_with(' ') || text.starts_with('#') ||
                        (!text.empty() && text::is_missing(text, {}));
    if (quoted) line += '"';
    if (could_be_formula(text)) line += '\'';
    for (const char letter : text) line.append(letter == '"' ? 2 : 1, letter);
    if (quoted) line += '"';
}

void append_entry(const RowOutput& output, const std::byte* entry, std::string& line) {
    const Index count = element_count(output.shape);
    if (output.type == Type::text) {
        for (Index j = 0; j < count; ++j) {
            append_text(text_entry(output, entry, j), line);
            line += ',';
        }
        return;
    }
    visit_type(output.type, [&](auto value) {
        std::array<char, 32> digits{};
        for (Index j = 0; j < count; ++j) {
            std::memcpy(&value, entry + j * Index{sizeof(value)}, sizeof(value));
            if (!std::isnan(static_cast<double>(value))) {
                line.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
            }
            line += ',';
        }
    });
}

class CsvFormat {
public:
    CsvFormat(const std::vector<RowMap>& maps, ColumnOrder order)
        : outputs_(outputs_of(maps)), order_(outputs_.size()) {
        std::iota(order_.begin(), order_.end(), 0);
        if (order == ColumnOrder::given) return;
        std::ranges::sort(order_, [&](Index a, Index b) {
            return in_natural_order(outputs_[a].name, outputs_[b].name);
        });
        std::stable_partition(order_.begin(), order_.end(),
                              [&](Index i) { return outputs_[i].name == "id"; });
    }

    std::string header() const {
        std::string line;
        for (const Index i : order_) {
            for (Index j = 0; j < element_count(outputs_[i].shape); ++j) {
                append_text(!outputs_[i].columns.empty() ? outputs_[i].columns[j]
                            : outputs_[i].shape.empty()
                                ? outputs_[i].name
                                : fmt::format("{}[{}]", outputs_[i].name, j),
                            line);
                line += ',';
            }
        }
        line.back() = '\n';
        return line;
    }

    Index row_bytes() const {
        Index bytes = 1;
        for (const RowOutput& output : outputs_)
            bytes += output.row_bytes() + (output.is_varying ? output.text_width : 0);
        return bytes;
    }

    void append_rows(const RowPiece& piece, Range rows, std::string& text) const {
        for (Index row = rows.begin; row < rows.end; ++row) {
            const std::size_t start = text.size();
            for (const Index i : order_) {
                append_entry(
                    outputs_[i],
                    static_cast<const std::byte*>(piece.arrays[i]) + row * outputs_[i].row_bytes(),
                    text);
            }
            // Readers skip a line with nothing in it, and the rows after it would shift.
            if (text.find_first_not_of(',', start) == std::string::npos) text.insert(start, "NA");
            text.back() = '\n';
        }
    }

private:
    std::vector<RowOutput> outputs_;
    std::vector<Index> order_;
};

/// Collective. Hands this rank's rows to `take` as text, in order.
void for_each_text(const Table& table, const std::vector<RowMap>& maps, const CsvFormat& format,
                   bool needed, const std::function<void(const std::string&)>& take) {
    const Team team(table.communicator(), table.team().threads());  // with no observer
    std::vector<std::string> parts(team.threads());
    // Text takes several times the bytes of its numbers, so each thread makes only a little at a
    // time.
    const Index each = std::max<Index>(1, (Index{1} << 17) / format.row_bytes());
    const auto format_piece = [&](const RowPiece& piece) {
        std::optional<Error> failure;
        for (Index first = 0; first < piece.rows.size() && !failure;
             first += each * team.threads()) {
            failure = team.for_each({0, team.threads()}, [&](Index part) {
                parts[part].clear();
                const Index begin = first + part * each;
                format.append_rows(piece, {begin, std::min(piece.rows.size(), begin + each)},
                                   parts[part]);
            });
            if (!failure) failure = failure_of([&] { std::ranges::for_each(parts, take); });
        }
        return failure;
    };
    table.communicator().agree_on(
        needed ? for_each_piece(table, maps, ResultWriter::buffer_bytes / 4, format_piece)
               : std::nullopt);
}

}  // namespace

bool is_csv_name(const std::string& path) {
    return strcasecmp(std::filesystem::path(path).extension().c_str(), ".csv") == 0;
}

std::string csv_cell(std::string_view text) {
    std::string cell;
    append_text(text, cell);
    return cell;
}

void write_csv(const std::string& path, const Table& table, const std::vector<RowMap>& maps,
               ColumnOrder order, const std::function<void()>& approve) {
    const Communicator& communicator = table.communicator();
    const CsvFormat format(maps, order);
    const std::string header = format.header();
    std::optional<PendingFile> pending;
    const std::string temporary = communicator.from_root([&] {
        File::for_writing(pending.emplace(path).path())
            .write_at(0, std::as_bytes(std::span(header)));
        return pending->path();
    });

    // The last rank need not measure its text, unless a collective map needs all ranks to take
    // part.
    const bool is_collective =
        std::ranges::any_of(maps, [](const RowMap& map) { return map.exchange != nullptr; });
    const bool measures =
        is_collective ? communicator.size() > 1 : communicator.rank() + 1 < communicator.size();
    Index bytes = 0;
    for_each_text(table, maps, format, measures,
                  [&](const std::string& text) { bytes += std::ssize(text); });
    Index offset = std::ssize(header) + communicator.sum_before(bytes);

    SharedFile file(communicator, temporary);
    for_each_text(table, maps, format, true, [&](const std::string& text) {
        file.write(offset, std::as_bytes(std::span(text)));
        offset += std::ssize(text);
    });
    communicator.agree_on(file.finish());
    approve();
    communicator.on_root([&] { pending->commit(); });
}

}  // namespace shoal
