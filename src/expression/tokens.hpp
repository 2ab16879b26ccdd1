#pragma once

#include <string>
#include <vector>

#include "expression/whole.hpp"
#include "shoal/core/error.hpp"

namespace shoal::expression {

/// An expression as the user gave it, for messages.
struct Spelling {
    std::string option;  ///< "--where"
    std::string text;
    Index start = 0;  ///< Where the expression begins in the text: in --derive, after "NAME="

    std::string part(Range place) const { return text.substr(place.begin, place.size()); }

    /// An error that shows the text, with that part of it underlined.
    Error error(Range place, const std::string& fault) const;
};

/// A number, a text or a date that is written out in an expression.
struct Constant {
    enum class Kind : std::uint8_t { integer, real, boolean, text, date };

    Kind kind = Kind::integer;
    Whole whole = 0;  ///< Of an integer, a Boolean or a date
    double real = 0;  ///< Of any number
    std::string text;
};

struct Token {
    enum class Kind : std::uint8_t {
        name,    ///< Of a column or a function
        symbol,  ///< An operator, a bracket or a comma. The words and, or, not and in count too
        constant,
        end
    };

    Kind kind = Kind::end;
    Range place;
    std::string word;  ///< Of a name or a symbol
    Constant constant;
};

/// The last token is the end. Throws an `Error` at the first character that begins no token.
std::vector<Token> tokens_of(const Spelling& spelling);

}  // namespace shoal::expression
