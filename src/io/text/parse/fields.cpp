#include "io/text/parse/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "shoal/core/text.hpp"

namespace shoal::text {
namespace {

struct DecimalMark {
    char letter = '.';
    bool certain = true;  ///< Whether 1.234 or 1,234 can be read by it
};

DecimalMark decimal_mark_of(const Format& format, const Census& census, Index first_value) {
    if (format.decimal != 0) return {format.decimal};
    Index points = 0;
    Index commas = 0;
    Index unclear_points = 0;
    Index unclear_commas = 0;
    for (Index j = first_value; j < format.columns; ++j) {
        const ColumnCensus column{census, j};
        if (!column.looks_numeric()) continue;
        points += column[Kind::point];
        commas += column[Kind::comma];
        unclear_points += column[Kind::point_or_group];
        unclear_commas += column[Kind::comma_or_group];
    }
    if (points + commas > 0) return {commas > points ? ',' : '.'};
    // Semicolons come from the countries where a point sets off thousands.
    return {unclear_commas > unclear_points ? ',' : '.',
            unclear_commas == 0 && format.delimiter != ';'};
}

std::optional<Suspect> suspect_in(const ColumnCensus& column, DecimalMark mark) {
    using Reason = Suspect::Reason;
    std::optional<Suspect> first;
    const auto consider = [&](Kind kind, Reason reason) {
        if (column[kind] == 0 || (first && first->position < column.first(kind))) return;
        first = Suspect{column.first(kind), column.column, reason};
    };
    for (const Kind kind : {Kind::word, Kind::date, Kind::boolean, Kind::code})
        consider(kind, Reason::stray_word);
    consider(Kind::styled, Reason::styled);
    if (mark.certain) {
        const bool point = mark.letter == '.';
        consider(point ? Kind::comma : Kind::point, Reason::other_mark);
        consider(point ? Kind::comma_or_group : Kind::point_or_group, Reason::other_mark);
    } else {
        consider(Kind::point_or_group, Reason::mark_or_group);
        consider(Kind::comma_or_group, Reason::mark_or_group);
    }
    return first;
}

Type type_of_numbers(const ColumnCensus& column) {
    if (column[Kind::whole] == 0 || column[Kind::whole] < column.numbers()) return Type::f64;
    if (column.has(trait::only_text)) return Type::text;
    if (column[Kind::missing] > 0) return column.has(trait::past_f64) ? Type::text : Type::f64;
    if (!column.has(trait::past_i64)) return Type::i64;
    return column.has(trait::negative) ? Type::text : Type::u64;
}

/// The date orders that fit every date in a column, the most customary first.
std::vector<DateOrder> possible_orders(const ColumnCensus& column) {
    std::vector<DateOrder> orders{DateOrder::day_first, DateOrder::month_first,
                                  DateOrder::year_first};
    std::erase_if(orders, [&](DateOrder order) { return column.has(trait::rules_out(order)); });
    return orders;
}

/// The user's date order, or else the one that all unambiguous columns share, if they do.
std::optional<DateOrder> order_of_table(const Format& format, const Census& census) {
    if (format.date_order) return format.date_order;
    std::set<DateOrder> certain;
    for (Index j = 0; j < format.columns; ++j) {
        if (!ColumnCensus{census, j}.looks_like_dates()) continue;
        if (const auto orders = possible_orders({census, j}); orders.size() == 1)
            certain.insert(orders[0]);
    }
    return certain.size() == 1 ? std::optional(*certain.begin()) : std::nullopt;
}

/// Gives the column its order, or returns the cell that keeps it from being dates.
std::optional<Suspect> judge_dates(const ColumnCensus& column, std::optional<DateOrder> usual,
                                   DateOrder& order) {
    using Reason = Suspect::Reason;
    if (column[Kind::date] < column.values()) {
        Index first = std::numeric_limits<Index>::max();
        for (Index k = 0; k < kind_count; ++k) {
            if (const auto kind = static_cast<Kind>(k); kind != Kind::missing && kind != Kind::date)
                first = std::min(first, column.first(kind));
        }
        return Suspect{first, column.column, Reason::no_date};
    }
    const std::vector<DateOrder> orders = possible_orders(column);
    if (orders.empty())
        return Suspect{column.first(Kind::date), column.column, Reason::mixed_orders};
    const bool follows_table = usual && std::ranges::count(orders, *usual) > 0;
    order = follows_table ? *usual : orders[0];
    if (follows_table || orders.size() == 1 || !column.has(trait::unclear)) return std::nullopt;
    return Suspect{column.census.first_unclear_date(column.column), column.column,
                   Reason::unclear_date};
}

/// Decides what the columns of values hold.
class ColumnJudge {
public:
    ColumnJudge(const Format& format, const Census& census, DecimalMark mark, Verdict& verdict)
        : census_(census),
          mark_(mark),
          usual_order_(order_of_table(format, census)),
          verdict_(verdict) {}

    void judge(Index j, bool is_verbatim) {
        const ColumnCensus column{census_, j};
        Field& field = verdict_.fields[j];
        if (column.looks_like_dates()) {
            if (!is_verbatim) judge_as_dates(column, field);
        } else if (column[Kind::boolean] > 0 && column[Kind::boolean] == column.values()) {
            field.numeric = field.boolean = !is_verbatim;
        } else if (column.holds_grades() && column.looks_numeric()) {
            if (!is_verbatim) warn_of_grades(field);
        } else if (column.looks_numeric() && accepts(suspect_in(column, mark_))) {
            field.numeric = true;
            field.type = type_of_numbers(column);
            // Whole numbers have one spelling anyway, and stay numbers as labels.
            if (is_verbatim && field.type == Type::f64) field.type = Type::text;
        }
    }

private:
    bool accepts(const std::optional<Suspect>& suspect) {
        if (suspect) verdict_.suspects.push_back(*suspect);
        return !suspect;
    }

    void judge_as_dates(const ColumnCensus& column, Field& field) {
        if (!accepts(judge_dates(column, usual_order_, verdict_.date_orders[column.column])))
            return;
        field.make_date();
        if (!verdict_.table_order && column.has(trait::ordered))
            verdict_.table_order = verdict_.date_orders[column.column];
        if (!column.has(trait::short_year)) return;
        verdict_.warnings.push_back(fmt::format(
            "column {} has years of two digits, which are taken to lie between 1969 and 2068",
            field.name));
    }

    void warn_of_grades(const Field& field) {
        verdict_.warnings.push_back(
            fmt::format("column {0} has codes among its small numbers, and is read as a category. "
                        "Give --categorical {0} if it is one, or --na if a code means missing",
                        field.name));
    }

    const Census& census_;
    DecimalMark mark_;
    std::optional<DateOrder> usual_order_;
    Verdict& verdict_;
};

/// A name that the file gives stays with its first column. Others become a.1, a.2, as in R.
void make_names_distinct(std::vector<Field>& fields) {
    std::unordered_map<std::string, Index> repeats;
    std::vector<Index> unsettled;
    for (Index j = 0; j < std::ssize(fields); ++j) {
        const std::string& name = fields[j].name;
        if (name.empty() || !repeats.emplace(name, 0).second) unsettled.push_back(j);
    }
    for (const Index j : unsettled) {
        Field& field = fields[j];
        if (field.name.empty()) {
            field.name = field.role == Field::Role::label ? "rownames" : fmt::format("x{}", j);
        }
        const std::string stem = field.name;
        while (!repeats.emplace(field.name, 0).second) {
            field.name = fmt::format("{}.{}", stem, ++repeats[stem]);
        }
    }
}

}  // namespace

Verdict judge_columns(const Format& format, const Census& census,
                      const std::set<std::string>& verbatim) {
    std::vector<Field> fields(format.columns);
    for (Index j = 0; j < std::ssize(format.header); ++j) {
        fields[j + (format.unnamed_labels ? 1 : 0)].name = format.header[j];
    }
    while (fields.size() > 1 && fields.back().name.empty() &&
           census.width(std::ssize(fields) - 1) == 0) {
        fields.pop_back();
    }
    const std::string& first = fields[0].name;
    const bool labelled = !format.header.empty() && fields.size() > 1 &&
                          (first.empty() || first == "rownames" || first == "Unnamed: 0");
    if (labelled) fields[0].role = Field::Role::label;
    make_names_distinct(fields);

    const DecimalMark mark = decimal_mark_of(format, census, labelled ? 1 : 0);
    Verdict verdict{.fields = std::move(fields), .decimal = mark.letter};
    verdict.date_orders.resize(verdict.fields.size());
    ColumnJudge judge(format, census, mark, verdict);
    for (Index j = 0; j < std::ssize(verdict.fields); ++j) {
        Field& field = verdict.fields[j];
        field.numeric = false;
        field.type = Type::text;
        field.text_width = census.width(j);
        if (field.role == Field::Role::value) judge.judge(j, verbatim.contains(field.name));
    }
    std::ranges::stable_sort(verdict.suspects, {}, &Suspect::position);
    return verdict;
}

std::string doubt_about(const Suspect& suspect, const Verdict& verdict, const std::string& place,
                        const Cell& cell) {
    std::string text(trimmed(cell.text()));
    if (std::size_t cut = 60; text.size() > cut) {
        while ((text[cut] & 0xc0) == 0x80) --cut;  // not inside a letter
        text = text.substr(0, cut) + "...";
    }
    text = printable(text);
    const std::string cause = [&]() -> std::string {
        switch (suspect.reason) {
            case Suspect::Reason::stray_word:
                return fmt::format(
                    "among numbers. Correct it, or give --na '{}' if it means missing", text);
            case Suspect::Reason::no_date:
                return fmt::format("among dates. Correct it, or give --na '{}' if it means missing",
                                   text);
            case Suspect::Reason::unclear_date:
                return "a date that can be read in two ways. Give --date-order dmy, mdy or ymd";
            case Suspect::Reason::mixed_orders:
                return "but no one order of day and month fits all its dates. Save them as "
                       "2024-01-31";
            case Suspect::Reason::styled:
                return "which is not a plain number. Save the numbers without thousands "
                       "separators, percent or currency signs";
            case Suspect::Reason::other_mark:
                return fmt::format(
                    "but the decimal mark is taken to be '{}'. Save the numbers without thousands "
                    "separators, or give --decimal '{}'",
                    verdict.decimal, verdict.decimal == '.' ? ',' : '.');
            default:
                return fmt::format(
                    "whose '{0}' may be a decimal mark or set off thousands. Save the numbers "
                    "without thousands separators, or give --decimal '{0}'",
                    text.find(',') == std::string::npos ? '.' : ',');
        }
    }();
    return fmt::format(
        "{0}: column '{1}' has '{2}', {3}. Otherwise give --categorical {1} or --drop {1}", place,
        printable(verdict.fields[suspect.column].name), text, cause);
}

}  // namespace shoal::text
