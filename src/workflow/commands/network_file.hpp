#pragma once

#include "shoal/methods/bayesnet.hpp"
#include "workflow/operands.hpp"

namespace shoal::workflow {

/// Collective. That of a BIF file, or of a result of `fit bayesnet`.
BeliefNetwork read_network(const Communicator& ranks, const Data& operand);

bool is_bif_name(const std::string& path);

}  // namespace shoal::workflow
