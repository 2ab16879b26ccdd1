#pragma once

#include "io/source/source.hpp"

namespace shoal {

/// The field that `with_cluster_filter` adds.
constexpr const char* cluster_filter_field = "_within";

/// Collective. The source plus a field that is 1 for the rows in the clusters that `within` names,
/// as in `RESULT:2,5`, and else 0. RESULT is a clustering of the same rows.
std::shared_ptr<const Source> with_cluster_filter(Team& team, std::shared_ptr<const Source> source,
                                                  const std::string& within);

}  // namespace shoal
