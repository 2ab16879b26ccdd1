#pragma once

#include "shoal/table/table.hpp"

namespace shoal::words {

struct Hit {
    Index row;
    double score;
};

/// Collective. The rows with the largest cosines above 0 with the query, the lower row among
/// equals.
std::vector<Hit> best_hits(const Table& table, std::span<const double> query, Index count);

}  // namespace shoal::words
