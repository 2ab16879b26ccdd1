#pragma once

#include "shoal/methods/bayesnet.hpp"

// The Bayesian Interchange Format, as bnlearn and pgmpy write it.

namespace shoal::bayesnet {

/// Throws an `Error` that names the file and the line.
BeliefNetwork parse_bif(std::string_view text, const std::string& file);

std::string to_bif(const BeliefNetwork& network);

/// "(yes, low)": the parents' values in a row of a variable's table.
std::string setting_of(const BeliefNetwork& network, Index variable, Index row);

}  // namespace shoal::bayesnet
