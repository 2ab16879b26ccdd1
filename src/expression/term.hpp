#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "expression/syntax.hpp"
#include "shoal/core/buffer.hpp"

// An expression is compiled into closures, one for each operation. Each runs a plain loop over a
// whole block of rows, so the cost of interpreting is paid once a block.

namespace shoal::expression {

using Kind = Constant::Kind;

/// What is known of a column's or a term's values before any is read.
struct ValueType {
    Kind kind = Kind::real;
    bool may_be_missing = true;
    bool narrow = false;  ///< Whether single precision is its default, as a feature
    bool is_float32 = false;

    // Of integers. They decide the type in which a derived column is stored.
    double magnitude = 1;  ///< An upper bound
    bool may_be_negative = false;

    bool is_whole() const { return kind == Kind::integer || kind == Kind::boolean; }
    bool fits_double() const { return kind != Kind::integer || magnitude <= 0x1p53; }
};

/// The columns of one block of rows. A missing value is NaN, `no_whole` or empty text.
class Inputs {
public:
    explicit Inputs(Index rows) : rows_(rows) {}
    virtual ~Inputs() = default;

    Index rows() const { return rows_; }

    /// An error that says where the block's row `i` is.
    virtual Error error(Index i, const std::string& fault) const = 0;

    virtual void load(Index column, double* reals) const = 0;            ///< Of any numbers
    virtual void load(Index column, Whole* wholes) const = 0;            ///< Of integers or dates
    virtual void load(Index column, std::string_view* texts) const = 0;  ///< In Unicode's NFC

    /// Told the number, among `Formula::sought_texts`, of a text that some row of the block has.
    virtual void found(Index /*text*/) const {}

private:
    Index rows_;
};

/// Writes a value for each row of the block.
template <class T>
using Evaluate = std::function<void(const Inputs&, T* out)>;

/// A compiled part of an expression. Reals and Booleans (0, 1 or NaN) have `reals`, and integers
/// and dates have `wholes`. An integer column or constant has both, which saves a conversion.
struct Term {
    ValueType type;
    Evaluate<double> reals;
    Evaluate<Whole> wholes;
    Evaluate<std::string_view> texts;
};

inline bool is_missing(double real) {
    return std::isnan(real);
}
inline bool is_missing(Whole whole) {
    return whole == no_whole;
}
inline bool is_missing(std::string_view text) {
    return text.empty();
}

/// `out[i] = apply(a[i])`. `apply` may also take the inputs and `i`, to throw an error of that row.
template <class Out, class A, class Apply>
Evaluate<Out> map_one(Evaluate<A> a, Apply apply) {
    return [a = std::move(a), apply = std::move(apply)](const Inputs& inputs, Out* out) {
        const Index rows = inputs.rows();
        const Scratch<A> values(rows);
        a(inputs, values.data());
        for (Index i = 0; i < rows; ++i) {
            if constexpr (std::is_invocable_v<Apply, A>) {
                out[i] = apply(values[i]);
            } else {
                out[i] = apply(values[i], inputs, i);
            }
        }
    };
}

/// The same for two operands.
template <class Out, class A, class B, class Apply>
Evaluate<Out> map_two(Evaluate<A> a, Evaluate<B> b, Apply apply) {
    return [a = std::move(a), b = std::move(b), apply = std::move(apply)](const Inputs& inputs,
                                                                          Out* out) {
        const Index rows = inputs.rows();
        // Where it can, the left operand goes to the output, so that a + b + c + ... needs the
        // room of one term.
        Scratch<A> room;
        A* left = nullptr;
        if constexpr (std::is_same_v<A, Out>) {
            left = out;
        } else {
            left = room.reserve(rows);
        }
        a(inputs, left);
        const Scratch<B> right(rows);
        b(inputs, right.data());
        // `left` may be `out`, which would keep the compiler from using vectors.
#pragma GCC ivdep
        for (Index i = 0; i < rows; ++i) {
            if constexpr (std::is_invocable_v<Apply, A, B>) {
                out[i] = apply(left[i], right[i]);
            } else {
                out[i] = apply(left[i], right[i], inputs, i);
            }
        }
    };
}

/// An operation whose operands are compiled. The functions that take an operand convert it, or
/// throw an `Error` that points at it.
class Operation {
public:
    Operation(const Syntax& syntax, const Node& node, std::vector<Term> operands)
        : syntax_(syntax), node_(node), operands_(std::move(operands)) {}

    const std::string& word() const { return node_.word; }
    Index count() const { return std::ssize(node_.operands); }
    const ValueType& type(Index operand) const { return operands_[operand].type; }

    /// Null unless the operand is written out.
    const Constant* constant(Index operand) const;

    /// A type of this kind, which is missing where any operand is, and narrow if all are.
    ValueType result(Kind kind) const;

    Evaluate<double> take_reals(Index operand);  ///< A date gives its days since 1970
    Evaluate<Whole> take_integers(Index operand);
    Evaluate<Whole> take_dates(Index operand);
    Evaluate<double> take_truths(Index operand);
    Term take(Index operand) { return std::move(operands_[operand]); }

    Error error(const std::string& fault) const;
    Error error(Index operand, const std::string& fault) const;

    /// The operation as it was written, cut short if it is long, for an error of a row.
    std::string quoted() const;

private:
    const Syntax& syntax_;
    const Node& node_;
    std::vector<Term> operands_;
};

Term term_of(const Constant& constant);

/// Of any term but text.
Evaluate<double> as_reals(Term term);

/// "a real number", "text" and so on.
std::string_view name_of(Kind kind);

}  // namespace shoal::expression
