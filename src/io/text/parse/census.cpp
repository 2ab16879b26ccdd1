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
        const auto [kind, traits] = classify_cell(row[j], missing);
        if (sums_[slot(j, kind)]++ == 0) least_[slot(j, kind)] = position;
        traits_[j] |= traits;
        Index* least = &least_[extremes_start(j)];
        if (-std::ssize(row[j].raw) < least[negated_width]) {
            lower_to(least[negated_width], -row[j].text_size());
        }
        // Two different words settle it, so most columns of text are hardly hashed.
        if (kind == Kind::word && least[word_hash] >= -least[negated_word_hash]) {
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

}  // namespace shoal::text
