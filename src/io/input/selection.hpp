#pragma once

#include "io/input/row_filter.hpp"
#include "io/source/open_source.hpp"

namespace shoal {

/// The role of each field of a source, by its place in the layout.
struct Selection {
    struct Feature {
        Index field;
        bool is_category;
    };
    struct Filter {
        Index field;
        RowFilter condition;
    };

    std::vector<Feature> features;
    std::optional<Index> target;  ///< Only if it is needed
    std::optional<Index> weights;
    std::vector<Index> keys;
    std::vector<Filter> filters;
    std::vector<Index> carried;  ///< The row labels come last
    bool categorical_target = false;
};

/// What the reader must know of the options, and of the model if there is one.
ColumnRequests column_requests(const DataOptions& options, const DataUse& use);

using OpenSource = std::function<std::unique_ptr<Source>(const FormatOptions&, ColumnRequests)>;

/// Collective. `open_input` for a table that need not lie in files.
Input open_input_with(Team& team, const OpenSource& open, DataOptions options, const DataUse& use);

/// Throws an `Error` for an unknown name, or a column that does not suit its role.
Selection select_fields(const SourceLayout& layout, const DataOptions& options, const DataUse& use);

}  // namespace shoal
