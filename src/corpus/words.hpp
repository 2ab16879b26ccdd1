#pragma once

#include <functional>
#include <string>
#include <vector>

namespace shoal::words {

/// Calls `use` with each word of UTF-8 text, in lower case and in Unicode's form NFKC. A word
/// is a run of letters, marks and digits. A Chinese character is a word by itself.
void for_each_word(std::string_view text, const std::function<void(std::string_view)>& use);

/// The first words of a text, on one line and in at most `most_bytes`.
std::string opening_of(std::string_view text, std::size_t most_bytes);

/// Articles, pronouns, auxiliaries, prepositions and conjunctions.
std::vector<std::string> english_stop_words();

}  // namespace shoal::words
