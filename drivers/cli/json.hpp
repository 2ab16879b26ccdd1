#pragma once

#include "shoal/core/record.hpp"
#include "shoal/methods/bayesnet.hpp"

namespace shoal::cli {

/// A further member of the object that --json prints. None if it has no name.
struct JsonMember {
    std::string name;
    std::string json;
};

struct SearchResult {
    Index row;
    double score;
    std::string name;
    std::string opening;
    std::optional<Index> cluster;
};

std::string json_of(const std::vector<SearchResult>& results);
std::string json_of(const BeliefNetwork& network, const std::vector<Vector>& beliefs);

/// One JSON object: the scalars of `facts`, those of `metrics` under "metrics", and the warnings.
std::string json_report(const Record& facts, const Record& metrics,
                        const std::vector<std::string>& warnings, const JsonMember& more);

}  // namespace shoal::cli
