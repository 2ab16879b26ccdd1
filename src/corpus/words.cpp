#include "corpus/words.hpp"

#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "shoal/core/text.hpp"

#include "core/unicode.hpp"

namespace shoal::words {
namespace {

/// Anything longer is probably encoded data, and would widen every stored term.
constexpr std::size_t longest_word = 64;

bool is_ascii_part(unsigned char byte) {
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

bool is_word_part(utf8proc_int32_t letter) {
    const utf8proc_category_t category = utf8proc_category(letter);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

bool is_ideograph(utf8proc_int32_t letter) {
    return (letter >= 0x3400 && letter <= 0x9fff) || (letter >= 0x20000 && letter <= 0x3ffff);
}

std::string in_lower_case(const std::vector<utf8proc_int32_t>& letters) {
    constexpr utf8proc_int32_t sigma = 0x3c3;
    std::string word;
    for (std::size_t i = 0; i < letters.size(); ++i) {
        const utf8proc_int32_t letter = utf8proc_tolower(letters[i]);
        const bool is_final_sigma = letter == sigma && i > 0 && i + 1 == letters.size();
        std::array<utf8proc_uint8_t, 4> bytes{};
        word.append(bytes.begin(),
                    bytes.begin() +
                        utf8proc_encode_char(is_final_sigma ? sigma - 1 : letter, bytes.data()));
    }
    return word;
}

/// Splits text that has non-ASCII characters into words.
void for_each_wide_word(std::string_view run, const std::function<void(std::string_view)>& use) {
    std::vector<utf8proc_int32_t> letters;
    const auto end_word = [&] {
        if (!letters.empty() && letters.size() <= longest_word) use(in_lower_case(letters));
        letters.clear();
    };
    while (!run.empty()) {
        utf8proc_int32_t letter = 0;
        const utf8proc_ssize_t length = utf8proc_iterate(
            reinterpret_cast<const utf8proc_uint8_t*>(run.data()), std::ssize(run), &letter);
        run.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
        const bool is_part = length > 0 && is_word_part(letter);
        if (!is_part || is_ideograph(letter)) end_word();
        if (is_part) letters.push_back(letter);
        if (is_part && is_ideograph(letter)) end_word();
    }
    end_word();
}

}  // namespace

void for_each_word(std::string_view text, const std::function<void(std::string_view)>& use) {
    std::array<char, longest_word> lower{};
    for (std::size_t first = 0, end = 0; first < text.size(); first = end + 1) {
        unsigned char bits = 0;
        for (end = first;
             end < text.size() && (is_ascii_part(text[end]) || (text[end] & 0x80) != 0); ++end)
            bits |= static_cast<unsigned char>(text[end]);
        if (bits >= 0x80) {
            for_each_wide_word(compatibly_composed(text.substr(first, end - first)), use);
        } else if (end > first && end - first <= longest_word) {
            // Setting 0x20 lowers a letter, and digits have that bit already.
            for (std::size_t i = first; i < end; ++i)
                lower[i - first] = static_cast<char>(text[i] | 0x20);
            use({lower.data(), end - first});
        }
    }
}

std::string opening_of(std::string_view text, std::size_t most_bytes) {
    std::string opening;
    for (const char byte : text) {
        const bool is_space = static_cast<unsigned char>(byte) <= ' ';
        if (!is_space || (!opening.empty() && opening.back() != ' '))
            opening += is_space ? ' ' : byte;
        if (opening.size() <= most_bytes) continue;
        std::size_t end = std::min(opening.rfind(' '), most_bytes);
        while (end > 0 && (opening[end] & 0xc0) == 0x80) --end;
        opening.resize(end);
        break;
    }
    if (opening.ends_with(' ')) opening.pop_back();
    return opening;
}

std::vector<std::string> english_stop_words() {
    return split(
        "a an the this that these those some any each every either neither both all no none such "
        "other another "
        "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him "
        "his himself she her "
        "hers herself it its itself they them their theirs themselves who whom whose which what "
        "am is are was were be been being have has had having do does did doing will would shall "
        "should can could "
        "may might must cannot "
        "about above across after against along among around as at before behind below between "
        "beyond by down during "
        "for from in into of off on onto out over through to toward towards under until up upon "
        "with within without "
        "and or nor but if because although though while whether since unless than so yet "
        "when where why how here there then not also just only very too more most much again ever "
        "s t d m ll re ve don doesn didn isn aren wasn weren hasn haven hadn wouldn shouldn couldn",
        ' ');
}

}  // namespace shoal::words
