#pragma once

#include <iconv.h>

#include <memory>

#include "io/gzip/gzip_files.hpp"

namespace shoal::text {

/// The most bytes in a row or a line. `most_columns` numbers fit at full precision.
constexpr Index longest_row = Index{1} << 26;

/// A file in any encoding, as whole lines of UTF-8. Offsets count the bytes of the file itself,
/// after unpacking if it is gzipped. A line ends with LF, CRLF or CR. For one thread at a time.
class TextFile {
public:
    /// An empty `encoding` is UTF-8. A gzip file that is not among `packed` is unpacked once here,
    /// to learn its size.
    TextFile(std::string path, const std::string& encoding,
             std::shared_ptr<const gzip::GzipFiles> packed = nullptr);

    const std::string& path() const { return path_; }
    Index size() const { return size_; }

    /// Refuses a file in a binary format, by the format's name.
    void require_text() const;

    /// The first offset in `range` at which a line starts, or else its end.
    Index line_start_in(Range range) const;

    /// Where the line after the first `lines` starts, or else the size.
    Index offset_of_line(Index lines) const;

    /// Appends a bounded run of lines that start in `range`, at least one, and returns the offset
    /// after them. The text ends with a line break. What is not text becomes a zero byte.
    Index append_lines(Range range, std::string& text) const;

    /// What to say about a zero byte in that line.
    std::string not_text(Index line) const;

private:
    struct Close {
        void operator()(iconv_t converter) const { iconv_close(converter); }
    };
    using Converter = std::unique_ptr<std::remove_pointer_t<iconv_t>, Close>;

    static Converter converter(const std::string& from, const std::string& to);
    void append_bytes(Range range, std::string& text) const;
    Index end_of_line_before(Index offset) const;

    std::string path_;
    File file_;
    std::shared_ptr<const gzip::GzipFiles> packed_;
    std::optional<Index> packed_number_;
    Index size_ = 0;
    std::string encoding_;
    Converter decoder_;
    std::string line_feed_ = "\n";  ///< In the file's encoding, and so as long as its code unit
    std::string carriage_return_ = "\r";
};

/// The files of a table or a corpus. Threads open their own `TextFile`s from it.
struct TextFiles {
    std::vector<std::string> paths;
    std::string encoding;
    std::shared_ptr<const gzip::GzipFiles> packed;

    Index count() const { return std::ssize(paths); }
    TextFile open(Index number) const { return {paths[number], encoding, packed}; }
};

}  // namespace shoal::text
