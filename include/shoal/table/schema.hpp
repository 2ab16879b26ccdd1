#pragma once

#include <string>
#include <vector>

#include "shoal/core/record.hpp"

namespace shoal {

struct Column {
    std::string name;

    /// A category's values, sorted. A block holds their positions in this list. Empty for a number.
    std::vector<std::string> levels;

    bool is_category() const { return !levels.empty(); }
    bool operator==(const Column&) const = default;
};

/// What a table's blocks hold. It is the same on every rank.
struct Schema {
    std::vector<Column> features;
    bool named = false;  ///< Whether the names came with the data, or are x0, x1, ...
    bool weighted = false;
    Precision precision = Precision::float64;

    /// Unnamed number columns.
    static Schema numbers(Index count, Precision precision);

    Index width() const { return std::ssize(features); }
    std::vector<std::string> names() const;

    /// Only what a model must know of its input: the columns.
    void serialize(Archive& archive);
};

}  // namespace shoal
