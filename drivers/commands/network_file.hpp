#pragma once

#include "shoal/methods/bayesnet.hpp"

namespace shoal::cli {

/// Collective. That of a BIF file, or of a result of `fit bayesnet`.
BeliefNetwork read_network(const Communicator& ranks, const std::string& path);

bool is_bif_name(const std::string& path);

}  // namespace shoal::cli
