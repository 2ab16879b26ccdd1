#pragma once

#include "expression/tokens.hpp"

namespace shoal::expression {

// An expression beyond these limits is refused.
constexpr Index most_bytes = Index{1} << 16;
constexpr Index most_nesting = 64;
constexpr Index most_terms = 1000;  ///< Names, constants and operations. A list after `in` is none

/// One node of an expression's tree.
struct Node {
    enum class Kind : std::uint8_t { column, constant, operation };

    Kind kind = Kind::operation;
    Range place;
    std::string word;  ///< The name of the column or function, or the operator
    Constant constant;

    /// Places among the nodes. Those of `in` are the value and then the list's constants.
    std::vector<Index> operands;
    Index terms = 1;  ///< In this node's subtree
};

/// A parsed expression, with Python's spelling and precedence. It knows nothing of types.
class Syntax {
public:
    /// Throws an `Error` that points at the fault.
    explicit Syntax(Spelling spelling);

    const Spelling& spelling() const { return spelling_; }
    const Node& root() const { return nodes_.back(); }
    const Node& operand(const Node& node, Index number) const {
        return nodes_[node.operands[number]];
    }

    /// The columns that it names, each once.
    std::vector<std::string> names() const;

private:
    Spelling spelling_;
    std::vector<Node> nodes_;  // each after its operands
};

bool is_comparison(std::string_view word);

}  // namespace shoal::expression
