#include "io/text/parse/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/text.hpp"

namespace shoal::text {
namespace {

/// One column of a census.
struct ColumnCensus {
    const Census& census;
    Index column;

    Index operator[](Kind kind) const { return census.count(column, kind); }
    Index marked() const {
        return (*this)[Kind::point] + (*this)[Kind::point_or_group] + (*this)[Kind::comma] +
               (*this)[Kind::comma_or_group];
    }
    Index numbers() const { return (*this)[Kind::whole] + (*this)[Kind::real] + marked(); }
    Index first(Kind kind) const { return census.first_position(column, kind); }

    /// However often it comes, one word among numbers is likely to mean "missing".
    bool looks_numeric() const {
        return numbers() + (*this)[Kind::styled] >= (*this)[Kind::word] ||
               (numbers() > 0 && census.has_one_word(column));
    }
};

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
    consider(Kind::word, Reason::stray_word);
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
    const auto has = [&](Index bit) { return (column.census.traits(column.column) & bit) != 0; };
    if (has(trait::only_text)) return Type::text;
    if (column[Kind::missing] > 0) return has(trait::past_f64) ? Type::text : Type::f64;
    if (!has(trait::past_i64)) return Type::i64;
    return has(trait::negative) ? Type::text : Type::u64;
}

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

Verdict judge_columns(const Format& format, const Census& census) {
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
    std::vector<Suspect> suspects;
    for (Index j = 0; j < std::ssize(fields); ++j) {
        const ColumnCensus column{census, j};
        Field& field = fields[j];
        field.numeric = field.role == Field::Role::value && column.looks_numeric();
        if (const auto suspect = field.numeric ? suspect_in(column, mark) : std::nullopt) {
            suspects.push_back(*suspect);
            field.numeric = false;
        }
        field.type = field.numeric ? type_of_numbers(column) : Type::text;
        field.text_width = census.width(j);
    }
    std::ranges::stable_sort(suspects, {}, &Suspect::position);
    return {std::move(fields), std::move(suspects), mark.letter};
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
