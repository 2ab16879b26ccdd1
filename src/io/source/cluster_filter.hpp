#pragma once

#include "io/source/source.hpp"

namespace shoal {

/// The field that `with_cluster_filter` adds.
constexpr const char* cluster_filter_field = "_within";

/// Collective. The source with one more field, which is 1 for the rows that `RESULT:2,5` names by
/// their clusters in a result of the same rows, and else 0.
std::shared_ptr<const Source> with_cluster_filter(Team& team, std::shared_ptr<const Source> source,
                                                  const std::string& within);

}  // namespace shoal
