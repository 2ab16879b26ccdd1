#include "expression/term.hpp"

#include <fmt/format.h>

#include <array>

#include "core/date_text.hpp"

namespace shoal::expression {
namespace {

template <class T>
Evaluate<T> repeated(T value) {
    return [value](const Inputs& inputs, T* out) { std::fill_n(out, inputs.rows(), value); };
}

}  // namespace

std::string_view name_of(Kind kind) {
    constexpr std::array<std::string_view, 5> names{"an integer", "a real number", "a Boolean",
                                                    "text", "a date"};
    return names.at(static_cast<std::size_t>(kind));
}

Term term_of(const Constant& constant) {
    // In single precision, a large offset such as a Julian date's would leave a column few digits.
    constexpr double largest_narrow = 0x1p16;
    Term term{{.kind = constant.kind,
               .may_be_missing = false,
               .narrow = constant.kind != Kind::date && !(std::abs(constant.real) > largest_narrow),
               .magnitude = std::abs(constant.real),
               .may_be_negative = constant.whole < 0}};
    if (constant.kind <= Kind::boolean) term.reals = repeated(constant.real);
    if (constant.kind == Kind::integer || constant.kind == Kind::date)
        term.wholes = repeated(constant.whole);
    if (constant.kind == Kind::text)
        term.texts = [text = constant.text](const Inputs& inputs, std::string_view* out) {
            std::fill_n(out, inputs.rows(), std::string_view(text));
        };
    return term;
}

Evaluate<double> as_reals(Term term) {
    if (term.reals) return std::move(term.reals);
    const bool is_date = term.type.kind == Kind::date;
    return map_one<double>(std::move(term.wholes), [is_date](Whole whole) -> double {
        if (is_missing(whole)) return NAN;
        return is_date ? instant_of(whole).days() : static_cast<double>(whole);
    });
}

const Constant* Operation::constant(Index operand) const {
    const Node& node = syntax_.operand(node_, operand);
    return node.kind == Node::Kind::constant ? &node.constant : nullptr;
}

ValueType Operation::result(Kind kind) const {
    // Real arithmetic makes missing values of its own, such as 0/0.
    ValueType type{
        .kind = kind, .may_be_missing = kind == Kind::real, .narrow = kind != Kind::date};
    for (const Term& operand : operands_) {
        type.may_be_missing = type.may_be_missing || operand.type.may_be_missing;
        type.narrow = kind == Kind::boolean || (type.narrow && operand.type.narrow);
    }
    return type;
}

Evaluate<double> Operation::take_reals(Index operand) {
    if (type(operand).kind == Kind::text)
        throw error(operand, fmt::format("this is text, and '{}' takes numbers", word()));
    return as_reals(take(operand));
}

/// Integers with gaps are real numbers in many files, so only their values can tell.
Evaluate<Whole> Operation::take_integers(Index operand) {
    const Kind kind = type(operand).kind;
    if (kind == Kind::integer) return take(operand).wholes;
    if (kind > Kind::boolean || (kind == Kind::real && constant(operand) != nullptr))
        throw error(operand,
                    fmt::format("this is {}, and '{}' takes integers", name_of(kind), word()));
    const double exact = type(operand).is_float32 ? 0x1p24 : 0x1p53;
    return map_one<Whole>(
        take(operand).reals,
        [exact, text = quoted()](double real, const Inputs& inputs, Index i) -> Whole {
            if (is_missing(real)) return no_whole;
            if (real == std::floor(real) && std::abs(real) <= exact)
                return static_cast<Index>(real);
            throw inputs.error(i, fmt::format("{} takes exact integers, and gets {}. To combine "
                                              "conditions, write 'and' or 'or'",
                                              text, real));
        });
}

/// Dates are text in quotes, and in a column that --categorical has named.
Evaluate<Whole> Operation::take_dates(Index operand) {
    const Kind kind = type(operand).kind;
    if (kind == Kind::date) return take(operand).wholes;
    const Constant* const written = constant(operand);
    if (const auto date = written != nullptr ? parse_iso_date(written->text) : std::nullopt)
        return repeated(nanoseconds_of(*date));
    if (kind != Kind::text || written != nullptr)
        throw error(operand, fmt::format("this is {}, where a date such as 2024-01-31 is needed",
                                         name_of(kind)));
    return map_one<Whole>(take(operand).texts, [text = quoted()](std::string_view cell,
                                                                 const Inputs& inputs, Index i) {
        if (is_missing(cell)) return no_whole;
        if (const auto date = parse_iso_date(cell)) return nanoseconds_of(*date);
        throw inputs.error(i, fmt::format("{} takes a date, and gets '{}'", text, cell));
    });
}

Evaluate<double> Operation::take_truths(Index operand) {
    const Kind kind = type(operand).kind;
    if (kind == Kind::boolean) return take(operand).reals;
    if (kind > Kind::boolean)
        throw error(operand, fmt::format("this is {}, and no condition", name_of(kind)));
    return map_one<double>(take_reals(operand), [](double x) {
        return is_missing(x) ? x : x != 0 ? 1 : 0;
    });
}

Error Operation::error(const std::string& fault) const {
    return syntax_.spelling().error(node_.place, fault);
}

Error Operation::error(Index operand, const std::string& fault) const {
    return syntax_.spelling().error(syntax_.operand(node_, operand).place, fault);
}

std::string Operation::quoted() const {
    return fmt::format("'{:.60}{}' in {}", syntax_.spelling().part(node_.place),
                       node_.place.size() > 60 ? "..." : "", syntax_.spelling().option);
}

}  // namespace shoal::expression
