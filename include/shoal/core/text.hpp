#pragma once

#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/core/types.hpp"

namespace shoal {

// Numbers, sizes and times as people type and read them. A parser takes the whole text or nothing.

std::optional<Index> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// "true" or "false", in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// "512M", "1.5G", "8GiB", in powers of 1024. A bare number is megabytes, as in SLURM.
std::optional<Index> parse_size(std::string_view text);

/// "90s", "10m", "2h", "1d", "10:00" (minutes and seconds), "1:30:00" or "2-12:00:00", in seconds.
/// A bare number is refused: SLURM reads it as minutes, and most other tools as seconds.
std::optional<double> parse_duration(std::string_view text);

std::string format_count(Index count);         // 2,000,000
std::string format_size(Index bytes);          // 1.5 GiB
std::string format_duration(double seconds);   // 0.25 s, 3:05, 1:02:03
std::string format_shape(const Shape& shape);  // 150 x 4
std::string format_real(double value);         // six significant digits

/// "1 row", "2,000 rows".
std::string counted(Index count, std::string_view noun);

std::string join(std::span<const std::string> parts, std::string_view separator);
std::vector<std::string> split(std::string_view text, char separator);

/// Compares runs of digits as numbers, so that part-2 comes before part-10.
bool in_natural_order(const std::string& a, const std::string& b);

/// "a, b, c", or "a, b and 98 more" past `most` names.
std::string listed(std::span<const std::string> names, Index most = 20);

/// " Did you mean 'x'?" if one of the names is a likely correction of `typed`, else nothing.
std::string suggestion(std::string_view typed, std::span<const std::string> names,
                       std::string_view prefix = "");

/// The text with control characters, overrides of the writing direction and bytes that are not
/// UTF-8 spelled out, so that a name from a file cannot drive a terminal or reorder a page. Line
/// breaks stay if `keep_lines`.
std::string printable(std::string_view text, bool keep_lines = false);

/// Writes and flushes, and never throws. Returns false, with `errno` set, if the stream is full or
/// closed.
bool print_to(std::FILE* stream, std::string_view text);

/// "a, b, c": the names with the largest values above 0.
std::string top_names(std::span<const std::string> names, std::span<const double> values,
                      Index count);

}  // namespace shoal
