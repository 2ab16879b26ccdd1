#include <fmt/format.h>

#include <algorithm>

#include "core/date_text.hpp"
#include "expression/operations.hpp"

namespace shoal::expression {
namespace {

constexpr double unknown = NAN;

/// A float32 column holds 20.1 as the nearest float, so that is what 20.1 means beside it.
double as_stored(double constant, const ValueType& column) {
    return column.is_float32 ? static_cast<float>(constant) : constant;
}

template <class Common, class A, class B>
Term compared_as(const Operation& operation, Evaluate<A> left, Evaluate<B> right) {
    const std::string& word = operation.word();
    const double below = word.starts_with('<') || word == "!=" ? 1 : 0;
    const double above = word.starts_with('>') || word == "!=" ? 1 : 0;
    const double equal = word.ends_with('=') && word != "!=" ? 1 : 0;
    return {operation.result(Kind::boolean),
            map_two<double>(std::move(left), std::move(right), [=](A a, B b) {
                if (is_missing(a) || is_missing(b)) return unknown;
                const auto x = static_cast<Common>(a);
                const auto y = static_cast<Common>(b);
                return x < y ? below : x > y ? above : equal;
            })};
}

Term compared_numbers(Operation& operation) {
    const ValueType a = operation.type(0);
    const ValueType b = operation.type(1);
    const auto reals = [&](Index operand, const ValueType& other) {
        const Constant* const constant = operation.constant(operand);
        return constant == nullptr
                   ? operation.take_reals(operand)
                   : term_of({Kind::real, 0, as_stored(constant->real, other)}).reals;
    };
    if (a.fits_double() && b.fits_double())
        return compared_as<double>(operation, reals(0, b), reals(1, a));
    // A long double holds every 64-bit integer.
    if (a.kind == Kind::real)
        return compared_as<long double>(operation, reals(0, b), operation.take_integers(1));
    if (b.kind == Kind::real)
        return compared_as<long double>(operation, operation.take_integers(0), reals(1, a));
    return compared_as<Whole>(operation, operation.take_integers(0), operation.take_integers(1));
}

Error text_beside_number(const Operation& operation, Index text, Index number) {
    if (operation.constant(text) != nullptr)
        return operation.error(text, "this is text, and is compared with numbers");
    return operation.error(
        number,
        fmt::format("this is {}, and is compared with text{}", name_of(operation.type(number).kind),
                    operation.constant(number) != nullptr ? ". Put it in quotes" : ""));
}

/// Whether the operand `value` is, or with `if_found` 0 is not, one of the other operands.
Evaluate<double> among_texts(Operation& operation, Index value, double if_found,
                             std::vector<std::string>& sought) {
    std::vector<std::pair<std::string, Index>> entries;  // each with its place in `sought`
    for (Index operand = 0; operand < operation.count(); ++operand) {
        if (operand == value) continue;
        if (operation.type(operand).kind != Kind::text)
            throw text_beside_number(operation, value, operand);
        entries.emplace_back(operation.constant(operand)->text, 0);
    }
    std::ranges::sort(entries);
    entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
    for (auto& [text, number] : entries) {
        number = std::ssize(sought);
        sought.push_back(text);
    }
    return map_one<double>(
        operation.take(value).texts,
        [if_found, entries](std::string_view text, const Inputs& inputs, Index /*row*/) {
            if (is_missing(text)) return unknown;
            const auto entry = std::ranges::lower_bound(
                entries, text, {}, [](const auto& pair) { return std::string_view(pair.first); });
            if (entry == entries.end() || entry->first != text) return 1 - if_found;
            inputs.found(entry->second);
            return if_found;
        });
}

template <class T>
Evaluate<double> among(Evaluate<T> values, std::vector<T> entries) {
    std::sort(entries.begin(), entries.end());
    return map_one<double>(std::move(values), [entries = std::move(entries)](T value) {
        if (is_missing(value)) return unknown;
        return std::binary_search(entries.begin(), entries.end(), value) ? 1.0 : 0.0;
    });
}

Evaluate<double> among_dates(Operation& operation) {
    std::vector<Whole> entries;
    for (Index operand = 1; operand < operation.count(); ++operand) {
        const Constant& entry = *operation.constant(operand);
        operation.take_dates(operand);  // which refuses what is no date
        entries.push_back(entry.kind == Kind::date ? entry.whole
                                                   : nanoseconds_of(*parse_iso_date(entry.text)));
    }
    return among(operation.take_dates(0), std::move(entries));
}

Evaluate<double> among_numbers(Operation& operation) {
    const ValueType type = operation.type(0);
    std::vector<double> reals;
    std::vector<Whole> wholes;
    for (Index operand = 1; operand < operation.count(); ++operand) {
        const Constant& entry = *operation.constant(operand);
        if (entry.kind > Kind::boolean)
            throw operation.error(operand, fmt::format("this is {}, and is compared with numbers",
                                                       name_of(entry.kind)));
        reals.push_back(as_stored(entry.real, type));
        if (entry.kind != Kind::real) {
            wholes.push_back(entry.whole);
        } else if (entry.real == std::floor(entry.real) && std::abs(entry.real) < 0x1p126) {
            wholes.push_back(static_cast<Whole>(entry.real));
        }
    }
    return type.kind == Kind::integer ? among(operation.take_integers(0), std::move(wholes))
                                      : among(operation.take_reals(0), std::move(reals));
}

}  // namespace

Term compile_comparison(Operation& operation, std::vector<std::string>& sought) {
    const Kind a = operation.type(0).kind;
    const Kind b = operation.type(1).kind;
    if (a == Kind::date || b == Kind::date) {
        Evaluate<Whole> left = operation.take_dates(0);
        return compared_as<Whole>(operation, std::move(left), operation.take_dates(1));
    }
    if (a != Kind::text && b != Kind::text) return compared_numbers(operation);
    if (a != b)
        throw text_beside_number(operation, a == Kind::text ? 0 : 1, a == Kind::text ? 1 : 0);

    const std::string& word = operation.word();
    for (const Index operand : {1, 0}) {
        if ((word == "==" || word == "!=") && operation.constant(operand) != nullptr)
            return {operation.result(Kind::boolean),
                    among_texts(operation, 1 - operand, word == "==" ? 1 : 0, sought)};
    }
    return compared_as<std::string_view>(operation, operation.take(0).texts,
                                         operation.take(1).texts);
}

Term compile_membership(Operation& operation, std::vector<std::string>& sought) {
    const Kind kind = operation.type(0).kind;
    return {operation.result(Kind::boolean), kind == Kind::text
                                                 ? among_texts(operation, 0, 1, sought)
                                             : kind == Kind::date ? among_dates(operation)
                                                                  : among_numbers(operation)};
}

/// The logic of SQL and of pandas: a missing operand matters only if the other leaves the answer
/// open. So `isna(x) or x > 0` is never missing.
Term compile_logic(Operation& operation) {
    const ValueType type = operation.result(Kind::boolean);
    Evaluate<double> first = operation.take_truths(0);
    if (operation.word() == "not")
        return {type, map_one<double>(std::move(first), [](double a) { return 1 - a; })};
    const double deciding = operation.word() == "or" || operation.word() == "|" ? 1 : 0;
    return {type, map_two<double>(std::move(first), operation.take_truths(1),
                                  [deciding](double a, double b) {
                                      return a == deciding || b == deciding ? deciding : a * b;
                                  })};
}

}  // namespace shoal::expression
