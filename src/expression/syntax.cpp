#include "expression/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "shoal/core/text.hpp"

namespace shoal::expression {
namespace {

/// How tightly an operator binds, from the loosest on.
enum Level : std::uint8_t {
    disjunction,
    conjunction,
    negation,
    comparison,
    bit_union,
    bit_intersection,
    shift,
    sum,
    product,
    sign,
    power
};

/// The level of an operator that stands between its operands.
std::optional<Level> level_of(const Token& token) {
    const std::string& word = token.word;
    if (token.kind != Token::Kind::symbol) return std::nullopt;
    if (word == "or") return disjunction;
    if (word == "and") return conjunction;
    if (is_comparison(word) || word == "in" || word == "not") return comparison;
    if (word == "|") return bit_union;
    if (word == "&") return bit_intersection;
    if (word == "<<" || word == ">>") return shift;
    if (word == "+" || word == "-") return sum;
    if (word == "*" || word == "/" || word == "//" || word == "%") return product;
    return word == "**" ? std::optional(power) : std::nullopt;
}

/// Precedence climbing. Each function returns the place of the node that it has added.
class Parser {
public:
    explicit Parser(const Spelling& spelling) : spelling_(spelling), tokens_(tokens_of(spelling)) {}

    std::vector<Node> parse() && {
        binding_at_least(disjunction);
        if (is_next(")")) throw error("this closes no bracket");
        if (next().kind != Token::Kind::end) throw missing_operator();
        return std::move(nodes_);
    }

private:
    const Token& next() const { return tokens_[at_]; }
    bool is_next(std::string_view symbol) const {
        return next().kind == Token::Kind::symbol && next().word == symbol;
    }
    bool take(std::string_view symbol) {
        const bool is_there = is_next(symbol);
        if (is_there) ++at_;
        return is_there;
    }
    Error error(const std::string& fault) const { return spelling_.error(next().place, fault); }
    Error missing_operator() const {
        return error(
            "an operator is missing before this. Text goes in quotes, and a name with spaces in "
            "`backticks`");
    }

    /// From the token `first` to the last one taken.
    Range since(Index first) const {
        return {tokens_[first].place.begin, tokens_[at_ - 1].place.end};
    }

    Index add(Node node) {
        if (node.terms > most_terms)
            throw spelling_.error(tokens_[at_ - 1].place,
                                  fmt::format("the limit of {} names, constants and operations is "
                                              "passed here",
                                              format_count(most_terms)));
        nodes_.push_back(std::move(node));
        return std::ssize(nodes_) - 1;
    }

    Index operation(const std::string& word, Index first, std::vector<Index> operands) {
        Index terms = 1;
        for (const Index operand : std::span(operands).first(word == "in" ? 1 : operands.size()))
            terms += nodes_[operand].terms;
        return add({Node::Kind::operation, since(first), word, {}, std::move(operands), terms});
    }

    Index binding_at_least(int least) {
        const Index first = at_;
        Index left = with_prefix(least);
        for (auto level = level_of(next()); level && *level >= least; level = level_of(next())) {
            if (*level == comparison) {
                left = comparisons(first, left);
                continue;
            }
            const std::string& word = tokens_[at_++].word;
            // 2**-1 is allowed, and 2**3**2 is 2**(3**2).
            const Index right = *level == power ? nested(sign) : binding_at_least(*level + 1);
            left = operation(word, first, {left, right});
        }
        return left;
    }

    /// Every recursion that has no bound of its own goes through here.
    Index nested(Level least) {
        if (++depth_ > most_nesting)
            throw error(
                fmt::format("the limit of {} levels of nesting is passed here", most_nesting));
        const Index node = binding_at_least(least);
        --depth_;
        return node;
    }

    Index with_prefix(int least) {
        const Index first = at_;
        if (least <= negation && take("not")) return operation("not", first, {nested(negation)});
        if (take("+")) return operation("+", first, {nested(sign)});
        if (!take("-")) return atom();
        const Index operand = nested(sign);
        Node& node = nodes_[operand];
        if (node.kind != Node::Kind::constant || node.constant.kind > Constant::Kind::real)
            return operation("-", first, {operand});
        node.constant = {node.constant.kind, -node.constant.whole, -node.constant.real};
        node.place = since(first);
        return operand;
    }

    /// pandas' query and R read `a > 1 & b > 2` as two conditions, and Python as `a > (1 & b) > 2`.
    /// `right` follows a comparison, and starts with the token `start`.
    void refuse_bits_meant_as_logic(const Node& right, const Token& start) const {
        const bool is_bare = right.kind == Node::Kind::operation &&
                             (right.word == "&" || right.word == "|") &&
                             right.place.begin == start.place.begin;
        if (!is_bare || (level_of(next()) != comparison &&
                         nodes_[right.operands[0]].kind != Node::Kind::constant))
            return;
        throw spelling_.error(
            right.place,
            fmt::format("'{}' binds tighter than a comparison, and would take the bits "
                        "of these. Write '{}', or add brackets",
                        right.word, right.word == "&" ? "and" : "or"));
    }

    /// As in Python, a < b < c is a < b and b < c.
    Index comparisons(Index first, Index left) {
        std::optional<Index> all;
        while (level_of(next()) == comparison) {
            Index link = 0;
            if (is_comparison(next().word)) {
                const std::string& word = tokens_[at_++].word;
                const Index start = at_;
                const Index right = binding_at_least(bit_union);
                refuse_bits_meant_as_logic(nodes_[right], tokens_[start]);
                link = operation(word, first, {std::exchange(left, right), right});
            } else {
                link = membership(first, left);
            }
            all = all ? operation("and", first, {*all, link}) : link;
        }
        return *all;
    }

    Index membership(Index first, Index value) {
        const bool is_negated = take("not");
        if (!take("in")) throw error("'in' must follow a 'not' that stands after a value");
        if (!is_next("(") && !is_next("[")) throw error("'in' takes a list, as in (1, 2, 3)");
        std::vector<Index> operands = list();
        for (const Index entry : operands) {
            if (nodes_[entry].kind == Node::Kind::constant) continue;
            throw spelling_.error(nodes_[entry].place,
                                  "a list holds only numbers, dates and text in quotes");
        }
        operands.insert(operands.begin(), value);
        const Index node = operation("in", first, std::move(operands));
        if (level_of(next()) >= comparison) throw error("put brackets around the test with 'in'");
        return is_negated ? operation("not", first, {node}) : node;
    }

    /// The next token is an opening bracket.
    std::vector<Index> list() {
        const Token& opening = tokens_[at_++];
        const std::string_view closing = opening.word == "(" ? ")" : "]";
        std::vector<Index> entries;
        while (!is_next(closing)) {
            entries.push_back(nested(disjunction));
            if (!take(",")) break;
        }
        close(opening, closing);
        return entries;
    }

    void close(const Token& opening, std::string_view closing) {
        if (take(closing)) return;
        if (next().kind == Token::Kind::name || next().kind == Token::Kind::constant)
            throw missing_operator();
        throw spelling_.error(opening.place, "this bracket is not closed");
    }

    Index atom() {
        const Index first = at_;
        const Token& token = next();
        if (take("(")) {
            const Index inner = nested(disjunction);
            close(token, ")");
            return inner;
        }
        if (token.kind != Token::Kind::name && token.kind != Token::Kind::constant)
            throw error("a column, a number or text in quotes is missing here");
        ++at_;
        if (token.kind == Token::Kind::constant)
            return add({Node::Kind::constant, token.place, {}, token.constant});
        if (!is_next("(")) return add({Node::Kind::column, token.place, token.word});
        // In backticks, `in` or `+` would pass for the operator.
        if (spelling_.text[token.place.begin] == '`') throw missing_operator();
        return call(token.word, first);
    }

    /// min(a, b, c) becomes min(min(a, b), c).
    Index call(const std::string& function, Index first) {
        const std::vector<Index> arguments = list();
        if (function != "min" && function != "max") return operation(function, first, arguments);
        if (arguments.size() < 2)
            throw spelling_.error(since(first), function + " takes two or more values of one row");
        Index extreme = arguments.front();
        for (const Index argument : std::span(arguments).subspan(1))
            extreme = operation(function, first, {extreme, argument});
        return extreme;
    }

    const Spelling& spelling_;
    std::vector<Token> tokens_;
    std::vector<Node> nodes_;
    Index at_ = 0;
    Index depth_ = 0;
};

}  // namespace

bool is_comparison(std::string_view word) {
    return word == "<" || word == "<=" || word == "==" || word == "!=" || word == ">=" ||
           word == ">";
}

Syntax::Syntax(Spelling spelling) : spelling_(std::move(spelling)) {
    if (std::ssize(spelling_.text) > most_bytes)
        throw input_error(fmt::format("{}: the expression has {}, and the limit is {}",
                                      spelling_.option, counted(std::ssize(spelling_.text), "byte"),
                                      format_count(most_bytes)));
    nodes_ = Parser(spelling_).parse();
}

std::vector<std::string> Syntax::names() const {
    std::vector<std::string> names;
    for (const Node& node : nodes_) {
        if (node.kind == Node::Kind::column && std::ranges::count(names, node.word) == 0)
            names.push_back(node.word);
    }
    return names;
}

}  // namespace shoal::expression
