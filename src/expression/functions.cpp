#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "expression/operations.hpp"
#include "shoal/core/text.hpp"

namespace shoal::expression {
namespace {

template <class Apply>
Term of_real(Operation& operation, Apply apply) {
    return {operation.result(Kind::real), map_one<double>(operation.take_reals(0), apply)};
}

Term absolute(Operation& operation) {
    if (operation.type(0).kind != Kind::integer)
        return of_real(operation, [](double x) { return std::abs(x); });
    ValueType type = operation.type(0);
    type.may_be_negative = false;
    return {.type = type, .wholes = map_one<Whole>(operation.take_integers(0), [](Whole x) {
                              return x < 0 && !is_missing(x) ? -x : x;
                          })};
}

Term where_missing(Operation& operation) {
    const auto test = [](auto value) { return is_missing(value) ? 1.0 : 0.0; };
    Term term = operation.take(0);
    return {{.kind = Kind::boolean, .may_be_missing = false, .narrow = true},
            term.reals    ? map_one<double>(std::move(term.reals), test)
            : term.wholes ? map_one<double>(std::move(term.wholes), test)
                          : map_one<double>(std::move(term.texts), test)};
}

/// `part` takes the days since 1970-01-01, and the seconds since that day's midnight in UTC.
template <class Part>
Term of_date(Operation& operation, Part part) {
    return {.type = {.kind = Kind::integer, .narrow = true, .magnitude = 9999},
            .wholes = map_one<Whole>(operation.take_dates(0), [part](Whole date) -> Whole {
                if (is_missing(date)) return no_whole;
                const Index seconds = instant_of(date).seconds;
                const Index days = floor_div(seconds, seconds_per_day);
                return part(days, seconds - days * seconds_per_day);
            })};
}

Index day_of_year(Index days, Index /*seconds*/) {
    return days - day_number({calendar_day(days).year, 1, 1}) + 1;
}

/// Monday is 0, as in Python. 1970-01-01 was a Thursday.
Index weekday(Index days, Index /*seconds*/) {
    return days + 3 - 7 * floor_div(days + 3, 7);
}

using Compile = Term (*)(Operation&);

// clang-format off
const std::map<std::string, Compile> functions{
    {"abs",       absolute},
    {"isna",      where_missing},
    {"sqrt",      [](Operation& f) { return of_real(f, [](double x) { return std::sqrt(x); }); }},
    {"exp",       [](Operation& f) { return of_real(f, [](double x) { return std::exp(x); }); }},
    {"log",       [](Operation& f) { return of_real(f, [](double x) { return std::log(x); }); }},
    {"log10",     [](Operation& f) { return of_real(f, [](double x) { return std::log10(x); }); }},
    {"sin",       [](Operation& f) { return of_real(f, [](double x) { return std::sin(x); }); }},
    {"cos",       [](Operation& f) { return of_real(f, [](double x) { return std::cos(x); }); }},
    {"year",      [](Operation& f) { return of_date(f, [](Index d, Index) { return calendar_day(d).year; }); }},
    {"month",     [](Operation& f) { return of_date(f, [](Index d, Index) { return calendar_day(d).month; }); }},
    {"day",       [](Operation& f) { return of_date(f, [](Index d, Index) { return calendar_day(d).day; }); }},
    {"hour",      [](Operation& f) { return of_date(f, [](Index, Index s) { return s / 3600; }); }},
    {"dayofyear", [](Operation& f) { return of_date(f, day_of_year); }},
    {"weekday",   [](Operation& f) { return of_date(f, weekday); }}};
// clang-format on

}  // namespace

Term compile_function(Operation& operation) {
    const auto function = functions.find(operation.word());
    if (function == functions.end()) {
        std::vector<std::string> names{"max", "min"};
        for (const auto& entry : functions) names.push_back(entry.first);
        std::ranges::sort(names);
        throw operation.error(fmt::format("there is no function '{}'.{} The functions are {}",
                                          operation.word(), suggestion(operation.word(), names),
                                          listed(names)));
    }
    if (operation.count() != 1) throw operation.error(operation.word() + " takes one value");
    return function->second(operation);
}

}  // namespace shoal::expression
