#pragma once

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

}  // namespace shoal
