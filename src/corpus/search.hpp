#pragma once

#include "shoal/table/table.hpp"

namespace shoal::words {

struct Hit {
    Index row;
    double score;
};

/// Collective. The `count` rows most similar to the query, among those with a positive cosine. Ties
/// go to the lower row.
std::vector<Hit> best_hits(const Table& table, std::span<const double> query, Index count);

}  // namespace shoal::words
