#pragma once

#include <list>

#include "expression/formula.hpp"
#include "io/input/cells.hpp"

namespace shoal {

/// How an expression sees a field.
expression::ValueType value_type_of(const Field& field, const MissingValues& missing);

/// Some fields of some rows of a source, as the inputs of expressions. An expression's column
/// numbers are the source's field numbers.
class FieldInputs : public expression::Inputs {
public:
    FieldInputs(const Source& source, Range rows, const MissingValues& missing)
        : Inputs(rows.size()), source_(source), first_row_(rows.begin), missing_(missing) {}

    // What is given must outlive this object.
    void add(Index field, const Array& cells) { places_.push_back({field, &cells}); }
    void add(Index field, const double* numbers) { places_.push_back({field, nullptr, numbers}); }

    Error error(Index i, const std::string& fault) const override;
    void load(Index field, double* reals) const override;
    void load(Index field, expression::Whole* wholes) const override;
    void load(Index field, std::string_view* texts) const override;

private:
    struct Place {
        Index field;
        const Array* cells;  ///< Null if it has `numbers`
        const double* numbers = nullptr;
    };

    const Place& place_of(Index field) const;
    void parse(const Array& cells, const Field& field, expression::Whole* wholes) const;

    const Source& source_;
    Index first_row_;
    const MissingValues& missing_;
    std::vector<Place> places_;
    mutable std::list<std::string> recomposed_;
};

}  // namespace shoal
