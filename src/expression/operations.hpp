#pragma once

#include "expression/term.hpp"

// Each checks the types of its operands, and compiles one family of operations.

namespace shoal::expression {

/// + - * / // % ** & | << >>, the sign, and `min` and `max` of two.
Term compile_arithmetic(Operation& operation);

/// < <= == != >= >. A text that is tested for equality is added to `sought`.
Term compile_comparison(Operation& operation, std::vector<std::string>& sought);
Term compile_membership(Operation& operation, std::vector<std::string>& sought);

/// and, or, not, and & and | of Booleans.
Term compile_logic(Operation& operation);

/// All other functions, each of one argument.
Term compile_function(Operation& operation);

}  // namespace shoal::expression
