#pragma once

#include <fmt/format.h>

#include <string>

#include "shoal/core/types.hpp"

namespace shoal::report {

/// HTML or SVG. Tags come only from the literal patterns in the code: every text that fills a
/// pattern is escaped, so a name from the user's data cannot become markup.
class Markup {
public:
    template <std::size_t Length, class... Values>
    Markup& add(const char (&pattern)[Length], const Values&... values) {
        append(pattern, filling(values)...);
        return *this;
    }

    const std::string& text() const { return text_; }

private:
    static std::string escaped(std::string_view text);

    template <class Value>
    static auto filling(const Value& value) {
        if constexpr (std::is_same_v<Value, Markup>) {
            return std::string_view(value.text_);
        } else if constexpr (std::is_arithmetic_v<Value>) {
            return value;
        } else {
            return escaped(value);
        }
    }

    template <class... Values>
    void append(std::string_view pattern, const Values&... values) {
        text_ += fmt::vformat(pattern, fmt::make_format_args(values...));
    }

    std::string text_;
};

/// The mean width of a letter in a drawing, in its units.
constexpr double letter_width = 7;

Index letters_in(std::string_view text);

/// Cuts a text to `letters` by eliding the middle, since names often differ only at an end.
std::string shortened(const std::string& text, Index letters);

}  // namespace shoal::report
