#include "io/input/join/join_keys.hpp"

#include <fmt/format.h>

#include "io/input/derive/field_inputs.hpp"
#include "io/input/join/spill.hpp"

namespace shoal {
namespace {

using expression::Whole;

/// Integers with gaps are real numbers in many files. A large one has lost digits there, and would
/// find the wrong partner.
void load_real_keys(const FieldInputs& inputs, Index number, const Field& field, Whole* keys) {
    const double exact = field.type == Type::f32 ? 0x1p24 : 0x1p53;
    const Scratch<double> reals(inputs.rows());
    inputs.load(number, reals.data());
    for (Index i = 0; i < inputs.rows(); ++i) {
        const double key = reals[i];
        if (key != std::floor(key) && !std::isnan(key))
            throw inputs.error(
                i, fmt::format("the key {} is {}, and keys are integers, text or dates", field.name,
                               key));
        if (std::abs(key) > exact)
            throw inputs.error(i, fmt::format("the key {} is {}, a real number too large to have "
                                              "kept all its digits. Store it as an integer",
                                              field.name, key));
        keys[i] = std::isnan(key) ? expression::no_whole : static_cast<Index>(key);
    }
}

}  // namespace

JoinKeys::JoinKeys(const Source& source, Index field, const Field& other,
                   const MissingValues& missing)
    : source_(source),
      field_(field),
      compares_text_(!source.layout().fields[field].numeric || !other.numeric),
      missing_(missing) {
    const Field& own = source.layout().fields[field];
    if (own.date && other.numeric && !other.date)
        throw input_error(fmt::format("--on: {} holds dates in {}, and numbers in the other table",
                                      own.name, source.layout().name));
}

std::string JoinKeys::records_of(const Array& cells, Range rows) const {
    const Field& field = source_.layout().fields[field_];
    FieldInputs inputs(source_, rows, missing_);
    inputs.add(field_, cells);
    std::string run;
    if (compares_text_ && cells.type() == Type::text) {
        const Scratch<std::string_view> texts(rows.size());
        inputs.load(field_, texts.data());
        for (const std::string_view text : texts.first(rows.size())) append_record(run, text);
        return run;
    }

    const Scratch<Whole> keys(rows.size());
    const expression::Kind kind = value_type_of(field, missing_).kind;
    if (kind == expression::Kind::integer || kind == expression::Kind::date) {
        inputs.load(field_, keys.data());
    } else {
        load_real_keys(inputs, field_, field, keys.data());
    }
    std::string bytes;
    for (const Whole key : keys.first(rows.size())) {
        bytes.clear();
        if (compares_text_ && !expression::is_missing(key)) {
            bytes = fmt::to_string(key);
        } else if (key == static_cast<Index>(key)) {
            append_value(bytes, static_cast<Index>(key));
        } else if (!expression::is_missing(key)) {
            append_value(bytes, key);
        }
        append_record(run, bytes);
    }
    return run;
}

std::string JoinKeys::text_at(Index row) const {
    return source_.read({.rows = {row, row + 1}, .single_fields = {&field_, 1}}).front().text_at(0);
}

}  // namespace shoal
