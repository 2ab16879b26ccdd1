#pragma once

#include "expression/term.hpp"

namespace shoal::expression {

/// A column that an expression names.
struct BoundColumn {
    Index column;  ///< What `Inputs::load` is asked for
    ValueType type;
};

/// Finds a column by its name, or throws an `Error` that says why it cannot be used.
using Bind = std::function<BoundColumn(const std::string& name)>;

/// An expression whose types are checked, ready to run on blocks of rows from many threads.
class Formula {
public:
    /// Throws an `Error` that points at the fault.
    Formula(const Syntax& syntax, const Bind& bind);

    const ValueType& type() const { return term_.type; }

    /// The columns that it loads, each once.
    const std::vector<Index>& columns() const { return columns_; }

    /// The texts that it looks for in a column. One that no row has is likely misspelled.
    const std::vector<std::string>& sought_texts() const { return sought_texts_; }

    /// Of all but text. A date gives its days since 1970.
    void evaluate(const Inputs& inputs, double* reals) const { term_.reals(inputs, reals); }
    /// Of integers and dates.
    void evaluate(const Inputs& inputs, Whole* wholes) const { term_.wholes(inputs, wholes); }
    /// The texts last as long as `inputs` and this formula do.
    void evaluate(const Inputs& inputs, std::string_view* texts) const {
        term_.texts(inputs, texts);
    }

private:
    Term compile(const Syntax& syntax, const Node& node, const Bind& bind);
    Term load(const Syntax& syntax, const Node& node, const Bind& bind);

    std::vector<Index> columns_;
    std::vector<std::string> sought_texts_;
    Term term_;
};

}  // namespace shoal::expression
