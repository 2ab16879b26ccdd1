#pragma once

#include "io/text/parse/cells.hpp"

namespace shoal::text {

/// What the cells of each column are, over some rows. Its parts are whole numbers that merge by
/// sum, minimum or bitwise or, so the order of merging does not matter.
class Census {
public:
    explicit Census(Index columns);

    /// `position` grows with the row's place in the table.
    void add(std::span<const Cell> row, Index position, std::span<const std::string> missing);
    void merge(const Census& other);

    Index count(Index column, Kind kind) const { return sums_[slot(column, kind)]; }
    Index first_position(Index column, Kind kind) const { return least_[slot(column, kind)]; }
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
    enum Extreme : std::uint8_t { negated_width, word_hash, negated_word_hash, extreme_count };

    static Index slot(Index column, Kind kind) {
        return column * kind_count + static_cast<Index>(kind);
    }
    Index extremes_start(Index column) const { return std::ssize(sums_) + column * extreme_count; }
    const Index* extremes(Index column) const { return &least_[extremes_start(column)]; }

    std::vector<Index> sums_;
    std::vector<Index> least_;
    std::vector<Index> traits_;
};

}  // namespace shoal::text
