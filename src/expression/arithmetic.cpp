#include <fmt/format.h>

#include "expression/operations.hpp"

namespace shoal::expression {
namespace {

/// An integer, or nothing if it overflows.
using Checked = std::optional<Whole>;

Checked checked_sum(Whole a, Whole b) {
    return __builtin_add_overflow(a, b, &a) ? Checked() : a;
}

Checked checked_product(Whole a, Whole b) {
    return __builtin_mul_overflow(a, b, &a) ? Checked() : a;
}

Checked checked_power(Whole base, Whole exponent) {
    Checked power = 1;
    for (Checked square = base; exponent > 0 && power; exponent /= 2) {
        if (!square) return {};
        if (exponent % 2 == 1) power = checked_product(*power, *square);
        square = checked_product(*square, *square);
    }
    return power;
}

/// a times 2 to the power `places`, rounded down.
Checked shifted(Whole a, Whole places) {
    if (places <= 0) return a >> std::min<Whole>(-places, 127);
    return places < 127 ? checked_product(a, Whole{1} << places) : a == 0 ? a : Checked();
}

/// Python's `%`, whose result has the sign of the divisor.
double real_modulo(double dividend, double divisor) {
    const double rest = std::fmod(dividend, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

template <class Apply>
Term on_reals(Operation& operation, Apply apply) {
    Evaluate<double> left = operation.take_reals(0);
    return {operation.result(Kind::real),
            map_two<double>(std::move(left), operation.take_reals(1), apply)};
}

/// `apply` never sees a missing value.
template <class Apply>
Evaluate<Whole> on_wholes(const Operation& operation, Evaluate<Whole> left, Evaluate<Whole> right,
                          Apply apply) {
    return map_two<Whole>(
        std::move(left), std::move(right),
        [apply, text = operation.quoted()](Whole a, Whole b, const Inputs& inputs, Index i) {
            if (is_missing(a) || is_missing(b)) return no_whole;
            if (const Checked value = apply(a, b)) return *value;
            throw inputs.error(i, text + " overflows. Multiply by 1.0 to make it a real number");
        });
}

template <class Apply>
Term on_integers(Operation& operation, double magnitude, bool may_be_negative, Apply apply) {
    ValueType type = operation.result(Kind::integer);
    type.magnitude = std::isnan(magnitude) ? HUGE_VAL : magnitude;
    type.may_be_negative = may_be_negative;
    type.narrow = magnitude <= 0x1p16;
    Evaluate<Whole> left = operation.take_integers(0);
    return {.type = type,
            .wholes = on_wholes(operation, std::move(left), operation.take_integers(1), apply)};
}

Term integer_division(Operation& operation) {
    const ValueType a = operation.type(0);
    const ValueType b = operation.type(1);
    const Constant* const divisor = operation.constant(1);
    const bool may_be_zero = divisor == nullptr || divisor->whole == 0;
    Term term =
        operation.word() == "%"
            ? on_integers(operation, b.magnitude, b.may_be_negative,
                          [](Whole x, Whole y) { return y == 0 ? no_whole : floor_modulo(x, y); })
            : on_integers(
                  operation, a.magnitude, a.may_be_negative || b.may_be_negative,
                  [](Whole x, Whole y) { return y == 0 ? no_whole : floor_quotient(x, y); });
    term.type.may_be_missing = term.type.may_be_missing || may_be_zero;
    return term;
}

Term bitwise(Operation& operation) {
    // A real operand is checked to hold an exact integer.
    const auto bounds = [&](Index operand) {
        const ValueType& type = operation.type(operand);
        return type.kind == Kind::real ? ValueType{.magnitude = 0x1p53, .may_be_negative = true}
                                       : type;
    };
    const ValueType a = bounds(0);
    const ValueType b = bounds(1);
    const double widest = 2 * std::max(a.magnitude, b.magnitude);
    const std::string& word = operation.word();
    // In `ok & x > 0`, the & comes first.
    if ((word == "&" || word == "|") && (a.kind == Kind::boolean) != (b.kind == Kind::boolean))
        throw operation.error(
            a.kind == Kind::boolean ? 1 : 0,
            fmt::format("this is no condition, as the other side of '{}' is. Write '{}', or put "
                        "the whole comparison in brackets",
                        word, word == "&" ? "and" : "or"));
    if (word == "|")
        return on_integers(operation, widest, a.may_be_negative || b.may_be_negative,
                           std::bit_or<>());
    if (word == "&") {
        const double mask = std::min(a.may_be_negative ? widest : a.magnitude,
                                     b.may_be_negative ? widest : b.magnitude);
        return on_integers(operation, mask, a.may_be_negative && b.may_be_negative,
                           std::bit_and<>());
    }
    const bool goes_left = word == "<<";
    const double growth = goes_left || b.may_be_negative ? std::exp2(b.magnitude) : 1;
    return on_integers(operation, a.magnitude * growth, a.may_be_negative,
                       [goes_left](Whole x, Whole y) { return shifted(x, goes_left ? y : -y); });
}

/// Nothing, if the result is a real number although both operands are integers.
std::optional<Term> integer_arithmetic(Operation& operation) {
    const ValueType a = operation.type(0);
    const ValueType b = operation.type(1);
    const bool has_sign = a.may_be_negative || b.may_be_negative;
    const std::string& word = operation.word();
    if (word == "+")
        return on_integers(operation, a.magnitude + b.magnitude, has_sign, checked_sum);
    if (word == "-")
        return on_integers(operation, a.magnitude + b.magnitude, true,
                           [](Whole x, Whole y) { return checked_sum(x, -y); });
    if (word == "*")
        return on_integers(operation, a.magnitude * b.magnitude, has_sign, checked_product);
    if (word == "%" || word == "//") return integer_division(operation);
    if (word == "min" || word == "max")
        return on_integers(
            operation, std::max(a.magnitude, b.magnitude), has_sign,
            [is_min = word == "min"](Whole x, Whole y) { return (x < y) == is_min ? x : y; });
    if (word == "**" && operation.constant(1) != nullptr && !b.may_be_negative)
        return on_integers(operation, std::pow(a.magnitude, b.magnitude), a.may_be_negative,
                           checked_power);
    return std::nullopt;
}

Term real_arithmetic(Operation& operation) {
    const std::string& word = operation.word();
    if (word == "+") return on_reals(operation, std::plus<>());
    if (word == "-") return on_reals(operation, std::minus<>());
    if (word == "*") return on_reals(operation, std::multiplies<>());
    if (word == "/") return on_reals(operation, std::divides<>());
    if (word == "%") return on_reals(operation, real_modulo);
    if (word == "//")
        return on_reals(operation,
                        [](double x, double y) { return std::round((x - real_modulo(x, y)) / y); });
    if (word == "min")
        return on_reals(operation,
                        [](double x, double y) { return x < y || is_missing(x) ? x : y; });
    if (word == "max")
        return on_reals(operation,
                        [](double x, double y) { return x > y || is_missing(x) ? x : y; });
    if (const Constant* exponent = operation.constant(1);
        exponent != nullptr && exponent->real == 2)
        return {operation.result(Kind::real),
                map_one<double>(operation.take_reals(0), [](double x) { return x * x; })};
    // pow(NaN, 0) and pow(1, NaN) are 1.
    return on_reals(operation, [](double x, double y) {
        return is_missing(x) || is_missing(y) ? x + y : std::pow(x, y);
    });
}

Term shifted_date(Operation& operation, Index date, double direction) {
    Evaluate<Whole> dates = operation.take_dates(date);
    const auto shift = [direction, text = operation.quoted()](Whole from, double days,
                                                              const Inputs& inputs, Index i) {
        if (is_missing(from) || is_missing(days)) return no_whole;
        // In whole microseconds, so that 1/24 of a day is an hour.
        const double microseconds = std::round(direction * days * (seconds_per_day * 1e6));
        if (std::abs(microseconds) < 0x1p62) {
            const Whole to = from + Whole{static_cast<Index>(microseconds)} * 1000;
            if (instant_of(to).is_in_range()) return to;
        }
        throw inputs.error(i, text + " lies outside the years 0 to 9999");
    };
    ValueType type = operation.result(Kind::date);
    type.may_be_missing = true;
    return {.type = type,
            .wholes = map_two<Whole>(std::move(dates), operation.take_reals(1 - date), shift)};
}

/// Nothing, if the dates count as their days since 1970.
std::optional<Term> date_arithmetic(Operation& operation) {
    const std::string& word = operation.word();
    const bool left_is_number = operation.type(0).kind <= Kind::boolean;
    const bool right_is_number = operation.type(1).kind <= Kind::boolean;
    if (word == "+" && (left_is_number || right_is_number))
        return shifted_date(operation, left_is_number ? 1 : 0, 1);
    if (word == "-" && right_is_number) return shifted_date(operation, 0, -1);
    if (word != "-" && word != "min" && word != "max") return std::nullopt;

    Evaluate<Whole> left = operation.take_dates(0);
    Evaluate<Whole> right = operation.take_dates(1);
    if (word != "-")
        return Term{.type = operation.result(Kind::date),
                    .wholes = on_wholes(operation, std::move(left), std::move(right),
                                        [is_min = word == "min"](Whole x, Whole y) {
                                            return (x < y) == is_min ? x : y;
                                        })};
    Term since_1970{
        .type = {.kind = Kind::date},
        .wholes = on_wholes(operation, std::move(left), std::move(right), std::minus<>())};
    return Term{operation.result(Kind::real), as_reals(std::move(since_1970))};
}

Term with_sign(Operation& operation) {
    const bool negates = operation.word() == "-";
    ValueType type = operation.type(0);
    if (!type.is_whole())
        return {operation.result(Kind::real),
                map_one<double>(operation.take_reals(0),
                                [negates](double x) { return negates ? -x : x; })};
    type.kind = Kind::integer;
    type.may_be_negative = type.may_be_negative || negates;
    return {.type = type, .wholes = map_one<Whole>(operation.take_integers(0), [negates](Whole x) {
                              return negates && !is_missing(x) ? -x : x;
                          })};
}

}  // namespace

Term compile_arithmetic(Operation& operation) {
    if (operation.count() == 1) return with_sign(operation);
    const std::string& word = operation.word();
    if (word == "&" || word == "|" || word == "<<" || word == ">>") return bitwise(operation);
    std::optional<Term> term;
    if (operation.type(0).is_whole() && operation.type(1).is_whole()) {
        term = integer_arithmetic(operation);
    } else if (operation.type(0).kind == Kind::date || operation.type(1).kind == Kind::date) {
        term = date_arithmetic(operation);
    }
    return term ? std::move(*term) : real_arithmetic(operation);
}

}  // namespace shoal::expression
