#include "expression/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/date_text.hpp"
#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal::expression {
namespace {

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool continues_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

/// Names may have dots, as R's do, and any letter beyond ASCII.
bool is_in_name(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ||
           letter == '.' || static_cast<unsigned char>(letter) >= 0x80;
}

Index printed_width(std::string_view text) {
    const std::string shown = printable(text);
    return std::ssize(shown) - std::ranges::count_if(shown, continues_character);
}

/// What people type from other languages, and what to write instead. Longer ones come first.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> foreign_symbols{
    {{"&&", "write 'and'"},
     {"||", "write 'or'"},
     {"<>", "write '!='"},
     {"=>", "write '>='"},
     {"=<", "write '<='"},
     {"^", "a power is written '**'"},
     {"~", "write 'not'"},
     {"!", "write 'not'"},
     {"=", "a comparison is written '=='"}}};

class Lexer {
public:
    explicit Lexer(const Spelling& spelling)
        : spelling_(spelling), text_(spelling.text), at_(spelling.start) {}

    Token next() {
        skip([](char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; });
        begin_ = at_;
        Token token = at_ == std::ssize(text_) ? Token() : read();
        token.place = {begin_, at_};
        return token;
    }

private:
    char peek(Index ahead = 0) const {
        return at_ + ahead < std::ssize(text_) ? text_[at_ + ahead] : '\0';
    }
    std::string_view rest() const { return text_.substr(at_); }
    std::string taken() const { return spelling_.part({begin_, at_}); }
    Error error(const std::string& fault) const { return spelling_.error({begin_, at_}, fault); }

    template <class Test>
    void skip(Test test) {
        while (at_ < std::ssize(text_) && test(text_[at_])) ++at_;
    }

    static Token constant(Constant value) {
        return {.kind = Token::Kind::constant, .constant = std::move(value)};
    }

    Token read() {
        const char first = peek();
        if (first == '`') return {.kind = Token::Kind::name, .word = quoted()};
        if (first == '"' || first == '\'') return text();
        if (begins_date()) return date();
        if (is_digit(first) || (first == '.' && is_digit(peek(1)))) return number();
        return is_in_name(first) ? word() : symbol();
    }

    /// A backslash keeps a quote, or another backslash, from having its meaning.
    std::string quoted() {
        const char quote = text_[at_++];
        std::string content;
        while (at_ < std::ssize(text_) && peek() != quote) {
            if (peek() == '\\' && (peek(1) == quote || peek(1) == '\\')) ++at_;
            content += text_[at_++];
        }
        if (at_ == std::ssize(text_)) throw error(fmt::format("the closing {} is missing", quote));
        ++at_;
        return content;
    }

    Token text() {
        const std::string content = quoted();
        if (content.empty())
            throw error("empty text is a missing value. Test for that with isna()");
        return constant({.kind = Constant::Kind::text, .text = composed(content)});
    }

    /// Nobody means 2024-01-31 as a subtraction.
    bool begins_date() const {
        constexpr std::string_view shape = "0000-00-00";
        for (Index i = 0; i < std::ssize(shape); ++i) {
            if (shape[i] == '-' ? peek(i) != '-' : !is_digit(peek(i))) return false;
        }
        return !is_digit(peek(std::ssize(shape)));
    }

    Token date() {
        at_ += 10;
        skip([](char letter) { return is_in_name(letter) || letter == ':'; });
        // Without quotes, the zone in 12:00+02:00 would pass for two days more.
        if (at_ > begin_ + 10 && (peek() == '+' || peek() == '-') && is_digit(peek(1))) {
            ++at_;
            skip([](char letter) { return is_digit(letter) || letter == ':'; });
        }
        const std::optional<Instant> instant = parse_iso_date(taken());
        if (!instant) throw error("there is no such date");
        return constant({.kind = Constant::Kind::date, .whole = nanoseconds_of(*instant)});
    }

    Token number() {
        const int base = peek() != '0' ? 10 : peek(1) == 'x' ? 16 : peek(1) == 'b' ? 2 : 10;
        skip(is_in_name);
        if (base == 10 && (text_[at_ - 1] | 0x20) == 'e' && (peek() == '+' || peek() == '-')) {
            ++at_;
            skip(is_in_name);
        }
        std::string digits = taken().substr(base == 10 ? 0 : 2);
        std::erase(digits, '_');
        if (const std::optional<Whole> whole = parse_whole(digits, base))
            return constant({Constant::Kind::integer, *whole, static_cast<double>(*whole)});
        if (const std::optional<double> real = base == 10 ? parse_real(digits) : std::nullopt)
            return constant({Constant::Kind::real, 0, *real});
        throw error("this is no number. A name that begins with a digit goes in `backticks`");
    }

    Token word() {
        skip(is_in_name);
        // The entries of an array are columns such as position[0].
        if (const std::size_t close = rest().find_first_not_of("0123456789", 1);
            peek() == '[' && close > 1 && close != std::string_view::npos && rest()[close] == ']')
            at_ += static_cast<Index>(close) + 1;
        const std::string word = taken();
        if (const std::optional<bool> truth = parse_boolean(word))
            return constant({Constant::Kind::boolean, *truth ? 1 : 0, *truth ? 1.0 : 0.0});
        const bool is_operator = word == "and" || word == "or" || word == "not" || word == "in";
        return {.kind = is_operator ? Token::Kind::symbol : Token::Kind::name, .word = word};
    }

    bool take(std::string_view symbol) {
        const bool is_there = rest().starts_with(symbol);
        if (is_there) at_ += std::ssize(symbol);
        return is_there;
    }

    Token symbol() {
        for (const std::string_view pair : {"**", "//", "<<", ">>", "<=", ">=", "==", "!="}) {
            if (take(pair)) return {.kind = Token::Kind::symbol, .word = taken()};
        }
        for (const auto& [foreign, advice] : foreign_symbols) {
            if (take(foreign)) throw error(std::string(advice));
        }
        if (std::string_view("+-*/%&|<>()[],").find(text_[at_++]) == std::string_view::npos)
            throw error("this has no meaning here. An odd name goes in `backticks`");
        return {.kind = Token::Kind::symbol, .word = taken()};
    }

    const Spelling& spelling_;
    std::string_view text_;
    Index at_;
    Index begin_ = 0;
};

}  // namespace

Error Spelling::error(Range place, const std::string& fault) const {
    constexpr Index margin = 36;
    const auto whole_characters = [&](Index at) {
        at = std::clamp<Index>(at, 0, std::ssize(text));
        while (at < std::ssize(text) && continues_character(text[at])) ++at;
        return at;
    };
    const Range marked{place.begin, whole_characters(std::min(place.end, place.begin + margin))};
    const Range shown{std::min(whole_characters(marked.begin - margin), marked.begin),
                      whole_characters(marked.end + margin)};
    const std::string before = (shown.begin > 0 ? "..." : "") + part({shown.begin, marked.begin});
    return input_error(fmt::format(
        "{}: {}\n    {}{}\n    {}{}", option, fault,
        printable(before + part({marked.begin, shown.end})),
        shown.end < std::ssize(text) ? "..." : "", std::string(printed_width(before), ' '),
        std::string(std::max<Index>(printed_width(part(marked)), 1), '^')));
}

std::vector<Token> tokens_of(const Spelling& spelling) {
    Lexer lexer(spelling);
    std::vector<Token> tokens{lexer.next()};
    while (tokens.back().kind != Token::Kind::end) tokens.push_back(lexer.next());
    return tokens;
}

}  // namespace shoal::expression
