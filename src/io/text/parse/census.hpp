#pragma once

#include "io/text/parse/cells.hpp"

namespace shoal::text {

/// Counts of the kinds of cell in each column, over some rows. All its data are integers that merge
/// by sum, minimum or bitwise or, so the order of merging does not matter.
class Census {
public:
    explicit Census(Index columns);

    /// `position` grows with the row's place in the table.
    void add(std::span<const Cell> row, Index position, std::span<const std::string> missing);
    void merge(const Census& other);

    Index count(Index column, Kind kind) const { return sums_[slot(column, kind)]; }
    Index first_position(Index column, Kind kind) const { return least_[slot(column, kind)]; }
    Index first_unclear_date(Index column) const { return extremes(column)[unclear_date]; }
    Index traits(Index column) const { return traits_[column]; }
    Index width(Index column) const { return -extremes(column)[negated_width]; }

    /// Whether the column has words, and they are all the same.
    bool has_one_word(Index column) const;

    // For merging between ranks.
    std::span<Index> sums() { return sums_; }
    std::span<Index> minima() { return least_; }
    std::span<Index> bits() { return traits_; }

private:
    // These follow the first positions in `least_`. A maximum is the minimum of the negated values.
    enum Extreme : std::uint8_t {
        negated_width,
        word_hash,
        negated_word_hash,
        unclear_date,
        extreme_count
    };

    static Index slot(Index column, Kind kind) {
        return column * kind_count + static_cast<Index>(kind);
    }
    Index extremes_start(Index column) const { return std::ssize(sums_) + column * extreme_count; }
    const Index* extremes(Index column) const { return &least_[extremes_start(column)]; }

    std::vector<Index> sums_;
    std::vector<Index> least_;
    std::vector<Index> traits_;
};

/// One column of a census.
struct ColumnCensus {
    const Census& census;
    Index column;

    Index operator[](Kind kind) const { return census.count(column, kind); }
    Index first(Kind kind) const { return census.first_position(column, kind); }
    bool has(Index trait) const { return (census.traits(column) & trait) != 0; }

    Index numbers() const;
    Index words() const;  ///< With dates, Booleans and codes
    Index values() const { return numbers() + (*this)[Kind::styled] + words(); }

    /// Whether at most half the values are words, or there are numbers and just one distinct word,
    /// which is likely to mean "missing".
    bool looks_numeric() const;

    /// Whether it holds small whole numbers and codes such as K, with too many codes to be typos.
    bool holds_grades() const;

    /// Whether all values are dates, or most are and one has a day and a four-digit year. Partial
    /// dates are weak evidence: 2011-12 may be a season.
    bool looks_like_dates() const;
};

}  // namespace shoal::text
