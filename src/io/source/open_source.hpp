#pragma once

#include "io/source/file_kind.hpp"
#include "io/source/source.hpp"
#include "shoal/io/input.hpp"

namespace shoal {

/// What the user of a table knows of its columns before it is opened. See `SourceOptions`.
struct ColumnRequests {
    std::vector<std::string> wanted;
    std::vector<std::string> verbatim;
    std::vector<std::string> raw_times;
    std::shared_ptr<const Grid> fitted_grid;
    bool wants_time = false;
};

/// Collective. Opens the files with the reader of their format.
std::unique_ptr<Source> open_source(Team& team, const std::vector<std::string>& files,
                                    const FormatOptions& format, ColumnRequests columns = {});

std::vector<Index> all_fields(const SourceLayout& layout);

}  // namespace shoal
