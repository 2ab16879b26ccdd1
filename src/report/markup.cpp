#include "report/markup.hpp"

#include <algorithm>
#include <vector>

#include "shoal/core/text.hpp"

namespace shoal::report {
namespace {

bool starts_letter(char byte) {
    return (byte & 0xc0) != 0x80;
}

}  // namespace

std::string Markup::escaped(std::string_view text) {
    std::string safe;
    for (const char byte : printable(text, true)) {
        // clang-format off
        switch (byte) {
            case '&':  safe += "&amp;"; break;
            case '<':  safe += "&lt;"; break;
            case '>':  safe += "&gt;"; break;
            case '"':  safe += "&quot;"; break;
            case '\'': safe += "&#39;"; break;
            default:   safe += byte;
        }
        // clang-format on
    }
    return safe;
}

Index letters_in(std::string_view text) {
    return std::ranges::count_if(text, starts_letter);
}

std::string shortened(const std::string& text, Index letters) {
    std::vector<std::size_t> starts;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (starts_letter(text[at])) starts.push_back(at);
    }
    if (std::ssize(starts) <= std::max<Index>(letters, 3)) return text;
    const Index tail = std::max<Index>(1, (letters - 1) / 2);
    return text.substr(0, starts[std::max<Index>(1, letters - 1 - tail)]) + "…" +
           text.substr(starts[std::ssize(starts) - tail]);
}

}  // namespace shoal::report
