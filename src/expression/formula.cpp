#include "expression/formula.hpp"

#include <algorithm>

#include "expression/operations.hpp"

namespace shoal::expression {
namespace {

template <class T>
Evaluate<T> loader(Index column) {
    return [column](const Inputs& inputs, T* out) { inputs.load(column, out); };
}

}  // namespace

Formula::Formula(const Syntax& syntax, const Bind& bind)
    : term_(compile(syntax, syntax.root(), bind)) {
    if (term_.type.kind != Kind::text) term_.reals = as_reals(term_);
}

Term Formula::load(const Syntax& syntax, const Node& node, const Bind& bind) {
    const BoundColumn bound = [&] {
        try {
            return bind(node.word);
        } catch (const Error& error) {
            throw syntax.spelling().error(node.place, error.what());
        }
    }();
    if (std::ranges::count(columns_, bound.column) == 0) columns_.push_back(bound.column);
    const Kind kind = bound.type.kind;
    Term term{bound.type};
    if (kind <= Kind::boolean) term.reals = loader<double>(bound.column);
    if (kind == Kind::integer || kind == Kind::date) term.wholes = loader<Whole>(bound.column);
    if (kind == Kind::text) term.texts = loader<std::string_view>(bound.column);
    return term;
}

Term Formula::compile(const Syntax& syntax, const Node& node, const Bind& bind) {
    if (node.kind == Node::Kind::constant) return term_of(node.constant);
    if (node.kind == Node::Kind::column) return load(syntax, node, bind);
    std::vector<Term> operands;
    bool all_are_booleans = true;
    for (Index number = 0; number < std::ssize(node.operands); ++number) {
        operands.push_back(compile(syntax, syntax.operand(node, number), bind));
        all_are_booleans = all_are_booleans && operands.back().type.kind == Kind::boolean;
    }
    const std::string& word = node.word;
    Operation operation(syntax, node, std::move(operands));
    if (is_comparison(word)) return compile_comparison(operation, sought_texts_);
    if (word == "in") return compile_membership(operation, sought_texts_);
    if (word == "and" || word == "or" || word == "not" ||
        (all_are_booleans && (word == "&" || word == "|")))
        return compile_logic(operation);
    if (word == "min" || word == "max" || word.find_first_of("+-*/%&|<>") == 0)
        return compile_arithmetic(operation);
    return compile_function(operation);
}

}  // namespace shoal::expression
