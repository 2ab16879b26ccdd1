#include "io/text/parse/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>

#include "core/unicode.hpp"
#include "io/source/file_kind.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal::text {
namespace {

constexpr Index run_bytes = Index{1} << 18;
constexpr std::string_view utf8 = "UTF-8";
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// A code unit that cannot be converted becomes a zero byte.
void append_converted(iconv_t converter, std::string source, std::size_t unit, std::string& text) {
    std::array<char, 1 << 14> buffer;
    char* in = source.data();
    for (std::size_t left = source.size(); left > 0;) {
        char* out = buffer.data();
        std::size_t room = buffer.size();
        const bool stuck = iconv(converter, &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
        text.append(buffer.data(), out);
        if (!stuck) continue;
        text += '\0';
        in += std::min(unit, left);
        left -= std::min(unit, left);
    }
}

/// Only the start of a file shows its byte order, so the name must carry it to the other ranges.
std::string with_byte_order(std::string name, std::string_view start) {
    for (char& letter : name) letter = static_cast<char>(std::toupper(letter & 0xff));
    if (name == "LATIN-1") return "LATIN1";  // Python's spelling, which iconv lacks
    if (name != "UTF-16" && name != "UTF16" && name != "UTF-32" && name != "UTF32") return name;
    const bool big_endian = start.starts_with('\xfe') || start.starts_with('\0');
    return name + (big_endian ? "BE" : "LE");
}

}  // namespace

TextFile::TextFile(std::string path, const std::string& encoding,
                   std::shared_ptr<const gzip::GzipFiles> packed)
    : path_(std::move(path)), file_(File::for_reading(path_)), packed_(std::move(packed)) {
    if (packed_) packed_number_ = packed_->number_of(path_);
    if (!packed_number_ && gzip::has_signature(file_)) {
        constexpr Index spacing = Index{1} << 22;
        packed_ =
            std::make_shared<gzip::GzipFiles>(std::vector{gzip::index_file(path_, spacing)}, 1);
        packed_number_ = 0;
    }
    size_ = packed_number_ ? packed_->size(*packed_number_) : file_.size();
    std::string start;
    if (!encoding.empty()) append_bytes({0, std::min<Index>(size_, 4)}, start);
    encoding_ = encoding.empty() ? std::string(utf8) : with_byte_order(encoding, start);
    decoder_ = converter(encoding_, std::string(utf8));
    if (encoding_ == utf8) return;

    const Converter encoder = converter(std::string(utf8), encoding_);
    std::string breaks;
    // Discarded: iconv may emit a byte order mark first.
    append_converted(encoder.get(), "\n", 1, breaks);
    breaks.clear();
    append_converted(encoder.get(), "\n\r", 1, breaks);
    line_feed_ = breaks.substr(0, breaks.size() / 2);
    carriage_return_ = breaks.substr(breaks.size() / 2);
}

TextFile::Converter TextFile::converter(const std::string& from, const std::string& to) {
    iconv_t opened = iconv_open(to.c_str(), from.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
        throw input_error(fmt::format("--encoding {} is not known. `iconv --list` prints the names",
                                      printable(from)));
    }
    return Converter(opened);
}

void TextFile::append_bytes(Range range, std::string& text) const {
    text.resize(text.size() + range.size());
    const auto bytes = std::as_writable_bytes(std::span(text).last(range.size()));
    if (packed_number_) return packed_->read_at(*packed_number_, range.begin, bytes);
    file_.read_at(range.begin, bytes);
}

void TextFile::require_text() const {
    std::string start;
    append_bytes({0, std::min(size_, sniffed_bytes)}, start);
    require_text_file(path_, start);
}

Index TextFile::line_start_in(Range range) const {
    if (range.begin == 0) return 0;
    const Index unit = std::ssize(line_feed_);
    std::string window;
    for (Index start = round_up(range.begin, unit); start < range.end;) {
        // A line starts between two code units, so the window opens with the one before.
        window.clear();
        append_bytes({start - unit, std::min(start + 1024, size_)}, window);
        std::string_view rest = window;
        do {
            const bool feed = rest.starts_with(line_feed_);
            const bool carriage = rest.starts_with(carriage_return_);
            rest.remove_prefix(unit);
            if (feed || (carriage && !rest.starts_with(line_feed_))) return start;
            start += unit;
        } while (start < range.end && std::ssize(rest) >= 2 * unit);
    }
    return range.end;
}

Index TextFile::end_of_line_before(Index offset) const {
    const Index end = line_start_in({offset, std::min(offset + longest_row, size_)});
    if (end - offset < longest_row) return end;
    throw input_error(fmt::format("{} has a line of more than {} at byte {}. Is it a text table?",
                                  path_, format_size(longest_row), format_count(offset)));
}

Index TextFile::offset_of_line(Index lines) const {
    Index offset = 0;
    for (; lines > 0 && offset < size_; --lines) offset = end_of_line_before(offset + 1);
    return offset;
}

Index TextFile::append_lines(Range range, std::string& text) const {
    const Index end = end_of_line_before(std::min(range.begin + run_bytes, range.end));
    const std::size_t old = text.size();
    if (!packed_number_) file_.read_ahead({range.begin, end});
    append_bytes({range.begin, end}, text);
    if (encoding_ != utf8 || !is_ascii(std::string_view(text).substr(old))) {
        std::string raw = text.substr(old);
        text.resize(old);
        append_converted(decoder_.get(), std::move(raw), line_feed_.size(), text);
    }
    if (range.begin == 0 && std::string_view(text).substr(old).starts_with(byte_order_mark)) {
        text.erase(old, byte_order_mark.size());
    }
    if (!text.ends_with('\n') && !text.ends_with('\r')) text += '\n';
    return end;
}

std::string TextFile::not_text(Index line) const {
    return fmt::format(
        "{}, line {} has a zero byte, or is not {} text. If the file is a text table, name its "
        "encoding, as in "
        "--encoding windows-1252 or --encoding utf-16",
        path_, line, encoding_);
}

}  // namespace shoal::text
