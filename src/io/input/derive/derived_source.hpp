#pragma once

#include "expression/formula.hpp"
#include "io/input/cells.hpp"
#include "io/input/derive/definitions.hpp"

namespace shoal {

/// A source with further fields after its own, which are computed from those when they are read.
class DerivedSource final : public Source {
public:
    /// Throws an `Error` for an expression that does not suit the columns. `categorical` has the
    /// entries of that option, whose columns are text even if they look like numbers with a typo.
    static std::shared_ptr<const DerivedSource> of(std::shared_ptr<const Source> inner,
                                                   const std::vector<Definition>& definitions,
                                                   const OperandFields& model_operands,
                                                   const std::vector<std::string>& categorical,
                                                   MissingValues missing);

    /// The layout ends with a field for each formula. A formula loads only earlier fields.
    DerivedSource(SourceLayout layout, std::shared_ptr<const Source> inner,
                  std::vector<expression::Formula> formulas, MissingValues missing);

    /// These fields and all that they are computed from, in rising order.
    std::vector<Index> with_operands(std::span<const Index> fields) const;

    std::vector<Array> read(const ReadRequest& request) const override;
    const void* matrix_in_place(Range rows, std::span<const Index> fields,
                                Precision precision) const override;
    void fetch(const Communicator& ranks, Range rows) const override { inner_->fetch(ranks, rows); }
    std::string place(Index row) const override { return inner_->place(row); }
    Index cache_bytes() const override { return inner_->cache_bytes(); }

private:
    const expression::Formula& formula_of(Index field) const {
        return formulas_[field - first_derived_];
    }
    std::set<Index> operands_of(std::span<const Index> fields) const;
    Array cells_of(Index field, const expression::Inputs& inputs) const;

    std::shared_ptr<const Source> inner_;
    Index first_derived_;
    std::vector<expression::Formula> formulas_;
    MissingValues missing_;
};

}  // namespace shoal
