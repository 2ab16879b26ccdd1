// sources: src/core/error.cpp src/core/text.cpp src/core/date*.cpp src/core/unicode.cpp
// sources: src/core/array.cpp src/core/long_array.cpp src/core/record.cpp src/core/files.cpp
// sources: src/io/source/file_kind.cpp src/io/source/source.cpp src/io/gzip/*.cpp
// sources: src/io/text/parse/*.cpp

// Any bytes are a table or an `Error`, the same however they are cut into pieces, and a field that
// is called numeric converts.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "io/text/parse/fields.hpp"
#include "io/text/parse/row_reader.hpp"
#include "shoal/core/text.hpp"

namespace shoal::text {
namespace {

void require(bool holds) {
    if (!holds) std::abort();
}

struct Outcome {
    std::vector<std::string> places;
    std::vector<std::string> cells;
    std::string error;

    bool operator==(const Outcome&) const = default;
};

Outcome read_in_pieces(const TextFiles& files, const Format& format, Index step, Census& census) {
    Outcome outcome;
    try {
        const TextFile file = files.open(0);
        const Index above = lines_above_rows(file, format);
        Piece piece{.line = above + 1};
        for (Index at = file.offset_of_line(above); at < file.size(); at += step) {
            piece.bytes = {at, std::min(at + step, file.size())};
            for (RowReader reader(files.open(0), format, piece); reader.next();) {
                census.add(reader.cells(), std::ssize(outcome.places), format.missing);
                outcome.places.push_back(reader.place());
                for (const Cell& cell : reader.cells()) outcome.cells.push_back(cell.text());
            }
            const Passage passage = passage_through(file, piece.bytes, format.delimiter);
            piece.line += passage.lines;
            piece.in_quotes = passage.ends_in_quotes[piece.in_quotes ? 1 : 0];
        }
    } catch (const Error& error) {
        outcome.error = error.what();
    }
    return outcome;
}

void check_fields(const Format& format, const Census& census, const Outcome& table) {
    const Verdict verdict = judge_columns(format, census);
    for (Index j = 0; j < std::ssize(verdict.fields); ++j) {
        const Field& field = verdict.fields[j];
        for (Index at = j; at < std::ssize(table.cells); at += format.columns) {
            const std::string& cell = table.cells[at];
            require(field.date || std::ssize(cell) <= field.text_width);
            const auto date = WrittenDate::parse(trimmed(cell));
            require(!field.numeric || to_real(cell, format.missing) ||
                    (field.boolean && parse_boolean(trimmed(cell))) ||
                    (field.date && date && date->instant(verdict.date_orders[j])));
            require(field.type != Type::i64 || to_whole<std::int64_t>(cell));
            require(field.type != Type::u64 || to_whole<std::uint64_t>(cell));
        }
    }
    for (const Suspect& suspect : verdict.suspects) {
        const Cell cell{table.cells.at(suspect.position * format.columns + suspect.column)};
        require(!doubt_about(suspect, verdict, "here", cell).empty());
    }
}

/// The first byte chooses the options, and the second the size of a piece.
void check_input(std::span<const std::uint8_t> input) {
    static const int memory = memfd_create("table", 0);
    static const std::string path = "/proc/self/fd/" + std::to_string(memory);
    const Index size = std::ssize(input) - 2;
    require(ftruncate(memory, 0) == 0 && pwrite(memory, input.data() + 2, size, 0) == size);

    const auto choose = [&](int shift, std::array<const char*, 4> values) {
        return values[(input[0] >> shift) & 3];
    };
    SourceOptions options{.delimiter = choose(0, {"", "", "tab", "space"}),
                          .decimal = choose(2, {"", "", ".", ","}),
                          .encoding = choose(4, {"", "", "windows-1252", "utf-16"})};
    if ((input[0] & 64) != 0) options.header = false;
    if ((input[0] & 128) != 0) options.skip = 1;

    const TextFiles files{{path}, options.encoding};
    Format format;
    try {
        format = find_format(files, options);
    } catch (const Error&) {
        return;
    }
    if (format.columns == 0) return;
    Census census(format.columns);
    Census unused(format.columns);
    const Outcome whole = read_in_pieces(files, format, size, census);
    require(whole == read_in_pieces(files, format, 1 + input[1] + size / 16, unused));
    if (whole.error.empty() && !whole.places.empty()) check_fields(format, census, whole);
}

}  // namespace
}  // namespace shoal::text

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size > 2) shoal::text::check_input({data, size});
    return 0;
}
