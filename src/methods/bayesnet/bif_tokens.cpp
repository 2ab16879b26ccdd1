#include "methods/bayesnet/bif_tokens.hpp"

#include <fmt/format.h>

namespace shoal::bayesnet {

Tokens::Tokens(std::string_view text, const std::string& file) : rest_(text), file_(file) {
    next_ = scan();
}

bool Tokens::accept(std::string_view text) {
    if (next_.text != text || next_.is_word == (bif_signs.find(text) != std::string_view::npos))
        return false;
    take();
    return true;
}

void Tokens::expect(std::string_view text) {
    if (!accept(text)) refuse(fmt::format("'{}'", text));
}

Token Tokens::word(std::string_view kind) {
    if (!next_.is_word) refuse(kind);
    return take();
}

std::vector<Token> Tokens::words_until(std::string_view sign) {
    std::vector<Token> words;
    while (next_.is_word) words.push_back(take());
    expect(sign);
    return words;
}

bool Tokens::skip_property() {
    if (!accept("property")) return false;
    while (!accept(";")) {
        if (at_end()) refuse("';'");
        take();
    }
    return true;
}

Error Tokens::error(Index line, const std::string& fault) const {
    return input_error(fmt::format("{}, line {}: {}", file_, line, fault));
}

void Tokens::refuse(std::string_view expected) const {
    throw error(next_.line, fmt::format("expected {}, but found {}", expected,
                                        at_end() ? "the end of the file"
                                                 : "'" + next_.text.substr(0, 60) + "'"));
}

std::string_view Tokens::skip(std::size_t count) {
    const std::string_view skipped = rest_.substr(0, count);
    rest_.remove_prefix(skipped.size());
    // A line ends with LF, CR LF or CR.
    for (const char& letter : skipped) {
        const bool is_last = &letter == &skipped.back() && rest_.empty();
        if (letter == '\n' || (letter == '\r' && (is_last || (&letter)[1] != '\n'))) ++line_;
    }
    return skipped;
}

Token Tokens::scan() {
    bool comma = false;
    for (;;) {
        comma =
            skip(rest_.find_first_not_of(bif_spaces)).find(',') != std::string_view::npos || comma;
        if (!rest_.starts_with("//") && !rest_.starts_with("/*")) break;
        const bool is_block = rest_[1] == '*';
        const std::size_t end = is_block ? rest_.find("*/", 2) : rest_.find_first_of("\r\n");
        if (is_block && end == std::string_view::npos)
            throw error(line_, "this comment does not end");
        skip(is_block ? end + 2 : end);
    }
    const Index line = line_;
    if (rest_.empty() || bif_signs.find(rest_[0]) != std::string_view::npos)
        return {std::string(skip(1)), line};
    if (rest_[0] != '"')
        return {std::string(skip(rest_.find_first_of(" \t\r\n\f,{}()[];|"))), line, true, comma};
    const std::size_t end = rest_.find('"', 1);
    if (end == std::string_view::npos) throw error(line, "this quote does not end");
    return {std::string(skip(end + 1).substr(1, end - 1)), line, true, comma};
}

}  // namespace shoal::bayesnet
