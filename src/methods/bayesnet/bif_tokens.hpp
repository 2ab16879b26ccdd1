#pragma once

#include <string>
#include <utility>
#include <vector>

#include "shoal/core/error.hpp"

namespace shoal::bayesnet {

constexpr std::string_view bif_signs = "{}()[];|";
constexpr std::string_view bif_spaces = " \t\r\n\f,";  // commas are optional everywhere

struct Token {
    std::string text;  // empty at the end of the file
    Index line = 0;
    bool is_word = false;
    bool follows_comma = false;
};

/// The words and signs of a BIF file, without its comments.
class Tokens {
public:
    Tokens(std::string_view text, const std::string& file);

    const Token& peek() const { return next_; }
    bool at_end() const { return !next_.is_word && next_.text.empty(); }
    Token take() { return std::exchange(next_, scan()); }

    bool accept(std::string_view text);
    void expect(std::string_view text);
    Token word(std::string_view kind);
    std::vector<Token> words_until(std::string_view sign);

    /// Skips a `property` statement, which is free text up to a semicolon. False if none comes
    /// next.
    bool skip_property();
    Error error(Index line, const std::string& fault) const;
    [[noreturn]] void refuse(std::string_view expected) const;

private:
    std::string_view skip(std::size_t count);
    Token scan();

    std::string_view rest_;
    const std::string& file_;
    Index line_ = 1;
    Token next_;
};

}  // namespace shoal::bayesnet
