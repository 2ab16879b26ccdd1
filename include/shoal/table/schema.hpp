#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shoal/core/record.hpp"

namespace shoal {

struct Column {
    enum class Kind : std::uint8_t {
        plain,
        boolean,  ///< 0 and 1 stand for false and true
        date      ///< Days since 1970-01-01
    };

    std::string name;

    /// A category's values, sorted. A block holds their positions in this list. Empty for a number.
    std::vector<std::string> levels;

    Kind kind = Kind::plain;  ///< Of a column that is no category

    bool is_date() const { return kind == Kind::date; }
    bool is_category() const { return !levels.empty(); }
    bool operator==(const Column&) const = default;
};

/// What a supervised method predicts: classes if it has levels, and otherwise a number.
struct Target : Column {
    /// The type of the class labels in the input. Results use the same type.
    Type label_type = Type::text;

    /// The levels in that type.
    Array labels() const;
};

/// A column that an option names, to group rows by. A block holds the positions among its levels
/// or, if it has too many to list, a hash of each value.
struct Key : Column {
    bool for_model = true;  ///< Whether new rows need it too. Those keys come first.
};

struct Grid;

/// Where the features lay in the input, before any were left out.
struct Origin {
    Shape shape;                   ///< Of one row, such as a map's latitudes by longitudes
    std::vector<Index> positions;  ///< Of each feature, in the flattened row

    /// The input's column count, and each feature's column number, for matching new data that has
    /// no names. 0 and empty if a feature came from elsewhere in the file.
    Index columns = 0;
    std::vector<Index> places;

    /// The texts that meant "missing" in the training data. They apply to new rows too.
    std::vector<std::string> missing_values;

    /// "NAME=EXPRESSION" for each derived column that the model needs.
    std::vector<std::string> derived;

    std::shared_ptr<const Grid> grid;  ///< Null unless some features are a grid's cells

    /// The cells that `derived` names, which new rows may have under other names. They are the
    /// columns of `operand_grid`, which is null if there are none.
    std::vector<std::string> operands;
    std::shared_ptr<const Grid> operand_grid;
};

/// What a table's blocks hold. It is the same on every rank. A missing value is NaN.
struct Schema {
    std::vector<Column> features;
    bool named = false;  ///< Whether the names came with the data, or are x0, x1, ...
    std::optional<Target> target;
    std::vector<Key> keys;
    bool weighted = false;
    Precision precision = Precision::float64;
    Origin origin;

    /// Set if the blocks are sparse: roughly how many entries a row has.
    std::optional<Index> sparse_entries;
    bool has_terms = false;             ///< Whether the rows are documents
    bool may_have_zero_weights = true;  ///< If false, a fit can skip a pass

    /// Unnamed number columns.
    static Schema numbers(Index count, Precision precision);

    Index width() const { return std::ssize(features); }
    Index dense_width() const { return sparse_entries ? 0 : width(); }
    /// About how many values a row holds.
    Index stored_width() const { return sparse_entries.value_or(width()); }
    std::vector<std::string> names() const;
    /// The names of the features, and of the target, that are dates.
    std::vector<std::string> dates() const;
    bool has_categories() const { return std::ranges::any_of(features, &Column::is_category); }
    Index classes() const { return target ? std::ssize(target->levels) : 0; }
    /// The position of the named key in `keys`. Throws an `Error` if there is no such key.
    Index key_named(const std::string& name) const;
    /// This schema with other features. The result is dense unless `stays_sparse`.
    Schema with_features(std::vector<Column> columns, Precision held_in,
                         bool stays_sparse = false) const;

    /// Only what a model must know of its input: not the weights or the precision.
    void serialize(Archive& archive);
};

}  // namespace shoal
