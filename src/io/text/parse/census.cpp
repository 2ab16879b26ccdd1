#include "io/text/parse/census.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace shoal::text {
namespace {

void lower_to(Index& least, Index value) {
    least = std::min(least, value);
}

}  // namespace

Census::Census(Index columns)
    : sums_(columns * kind_count),
      least_(columns * (kind_count + extreme_count), std::numeric_limits<Index>::max()),
      traits_(columns) {}

void Census::add(std::span<const Cell> row, Index position, std::span<const std::string> missing) {
    for (Index j = 0; j < std::ssize(row); ++j) {
        const Reading plain = classify_cell(row[j], missing);
        const auto [kind, traits] = plain.kind == Kind::word ? classify_word(row[j].raw) : plain;
        if (sums_[slot(j, kind)]++ == 0) least_[slot(j, kind)] = position;
        Index* least = &least_[extremes_start(j)];
        if ((traits & trait::unclear) != 0) lower_to(least[unclear_date], position);
        traits_[j] |= traits;
        if (-std::ssize(row[j].raw) < least[negated_width]) {
            lower_to(least[negated_width], -row[j].text_size());
        }
        // Stop hashing once two different words have been seen, which is early in most text
        // columns.
        if (plain.kind == Kind::word && least[word_hash] >= -least[negated_word_hash]) {
            const auto hash = static_cast<Index>(std::hash<std::string_view>()(row[j].raw) >> 2);
            lower_to(least[word_hash], hash);
            lower_to(least[negated_word_hash], -hash);
        }
    }
}

void Census::merge(const Census& other) {
    std::ranges::transform(sums_, other.sums_, sums_.begin(), std::plus());
    std::ranges::transform(least_, other.least_, least_.begin(), std::ranges::min);
    std::ranges::transform(traits_, other.traits_, traits_.begin(), std::bit_or());
}

bool Census::has_one_word(Index column) const {
    return extremes(column)[word_hash] == -extremes(column)[negated_word_hash];
}

Index ColumnCensus::numbers() const {
    Index count = 0;
    for (const Kind kind : {Kind::whole, Kind::real, Kind::point, Kind::point_or_group, Kind::comma,
                            Kind::comma_or_group})
        count += (*this)[kind];
    return count;
}

Index ColumnCensus::words() const {
    return (*this)[Kind::word] + (*this)[Kind::date] + (*this)[Kind::boolean] + (*this)[Kind::code];
}

bool ColumnCensus::looks_numeric() const {
    return 2 * words() <= values() || (numbers() > 0 && census.has_one_word(column));
}

bool ColumnCensus::holds_grades() const {
    const Index codes = (*this)[Kind::code];
    const bool are_many =
        codes >= 10 || (50 * codes >= values() && codes > (has(trait::loose_code) ? 1 : 0));
    return are_many && codes + (*this)[Kind::whole] == values() &&
           !has(trait::negative | trait::large);
}

bool ColumnCensus::looks_like_dates() const {
    const Index dates = (*this)[Kind::date];
    return has(trait::no_season) &&
           (dates == values() || (has(trait::whole_date) && 2 * dates > values()));
}

}  // namespace shoal::text
