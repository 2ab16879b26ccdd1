#pragma once

#include <functional>
#include <string>
#include <string_view>

// Forms of UTF-8 text under which different spellings compare equal. What is not UTF-8 stays as it
// is.

namespace shoal {

bool is_ascii(std::string_view text);

/// NFC, in which an é is one character however it was typed.
std::string composed(std::string_view text);

/// NFC with case folding, for comparisons that ignore letter case.
std::string case_folded(std::string_view text);

/// NFKC, which also takes ligatures apart, and without soft hyphens and the like.
std::string compatibly_composed(std::string_view text);

/// The text with each byte that is not UTF-8 spelled as \xe9. The characters that `is_escaped`
/// picks are spelled as \n, \x1b or \u202e.
std::string with_escapes(std::string_view text, const std::function<bool(char32_t)>& is_escaped);

}  // namespace shoal
