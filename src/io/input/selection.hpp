#pragma once

#include "io/input/condition.hpp"
#include "io/source/open_source.hpp"

namespace shoal {

/// The role of each field of a source, by its place in the layout.
struct Selection {
    struct Feature {
        Index field;
        bool is_category;
    };

    std::vector<Feature> features;
    std::optional<Index> target;  ///< Only if it is needed
    std::optional<Index> label;   ///< What --target names, also if it only describes the result
    std::optional<Index> weights;
    std::vector<Index> keys;
    std::vector<Condition> conditions;
    std::vector<Index> carried;  ///< The row labels come last
    bool categorical_target = false;

    /// Those with any role, in rising order.
    std::vector<Index> fields_in_use() const;

    /// `Condition::warnings` of all conditions.
    std::vector<std::string> warnings_of_sought_texts() const;
};

/// The key columns to read. For new rows they are the model's.
std::vector<KeyUse> keys_of(const DataUse& use);

/// For new rows, the target defaults to the model's.
std::string target_name(const DataOptions& options, const DataUse& use);

using OpenSource = std::function<std::unique_ptr<Source>(const FormatOptions&, ColumnRequests)>;

/// Collective. `open_input` for a table that need not lie in files.
Input open_input_with(Team& team, const OpenSource& open, DataOptions options, const DataUse& use);

/// Throws an `Error` for an unknown name, or a column that does not suit its role.
Selection select_fields(const SourceLayout& layout, const DataOptions& options, const DataUse& use);

}  // namespace shoal
