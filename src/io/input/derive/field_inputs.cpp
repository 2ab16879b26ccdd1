#include "io/input/derive/field_inputs.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/unicode.hpp"

namespace shoal {

using expression::no_whole;
using expression::Whole;

expression::ValueType value_type_of(const Field& field, const MissingValues& missing) {
    using expression::Kind;
    if (!field.numeric) return {.kind = Kind::text, .narrow = true};
    if (field.date) return {.kind = Kind::date};

    const bool is_text = field.type == Type::text;
    const bool has_gaps = is_text || is_real(field.type) || missing.of(field).has_numbers();
    if (field.boolean) return {.kind = Kind::boolean, .may_be_missing = has_gaps, .narrow = true};
    // Numbers are kept as text if a double would lose digits of them, which takes at least 16.
    const bool is_long_text = is_text && (field.text_width == 0 || field.text_width >= 16);
    const Type whole = is_text || is_real(field.type) ? field.whole_type : field.type;
    if (whole == Type::text && !is_long_text)
        return {.kind = Kind::real, .narrow = field.narrow, .is_float32 = field.type == Type::f32};

    expression::ValueType type{Kind::integer, has_gaps, field.narrow, false, HUGE_VAL, true};
    if (whole == Type::text) return type;
    visit_type(whole, [&]<class T>(T) {
        type.may_be_negative = std::is_signed_v<T>;
        type.magnitude = std::exp2(std::numeric_limits<T>::digits);
    });
    if (is_real(field.type)) type.magnitude = std::min(type.magnitude, 0x1p53);
    return type;
}

Error FieldInputs::error(Index i, const std::string& fault) const {
    return input_error(fmt::format("{}: {}", source_.place(first_row_ + i), fault), first_row_ + i);
}

const FieldInputs::Place& FieldInputs::place_of(Index field) const {
    return *std::ranges::find(places_, field, &Place::field);
}

void FieldInputs::load(Index field, double* reals) const {
    const Field& own = source_.layout().fields[field];
    const MissingValues& missing = missing_.of(own);
    const Place& place = place_of(field);
    if (place.cells != nullptr) {
        std::ranges::copy(cells_as_numbers(*place.cells, missing), reals);
        return;
    }
    const Index count = rows();
    std::copy_n(place.numbers, count, reals);
    if (missing.has_numbers())
        std::replace_if(
            reals, reals + count, [&](double x) { return missing.has(x, own.type); }, NAN);
}

void FieldInputs::parse(const Array& cells, const Field& field, Whole* wholes) const {
    const MissingValues& missing = missing_.of(field);
    for (Index i = 0; i < rows(); ++i) {
        const std::string& text = cells.texts()[i];
        wholes[i] = no_whole;
        if (missing.has(text)) continue;
        if (const auto date = field.date ? parse_iso_date(text) : std::nullopt) {
            if (!missing.has_date(date->days())) wholes[i] = expression::nanoseconds_of(*date);
        } else if (const auto whole = field.date ? std::nullopt : expression::parse_whole(text)) {
            if (!missing.has(static_cast<double>(*whole), Type::text)) wholes[i] = *whole;
        } else {
            throw error(i, fmt::format("column {} is '{}', where {} is needed", field.name, text,
                                       field.date ? "a date" : "an integer"));
        }
    }
}

void FieldInputs::load(Index field, Whole* wholes) const {
    const Field& own = source_.layout().fields[field];
    const Array* const cells = place_of(field).cells;
    if (own.type == Type::text) return parse(*cells, own, wholes);
    if (cells == nullptr || is_real(own.type)) {
        const Scratch<double> reals(rows());
        load(field, reals.data());
        for (Index i = 0; i < rows(); ++i)
            wholes[i] = std::isnan(reals[i]) ? no_whole : static_cast<Index>(reals[i]);
        return;
    }
    const MissingValues& missing = missing_.of(own);
    visit_type(own.type, [&]<class T>(T) {
        if constexpr (std::is_integral_v<T>) {
            const T* const values = cells->data<T>();
            for (Index i = 0; i < rows(); ++i) {
                const bool is_marked =
                    missing.has_numbers() && missing.has(static_cast<double>(values[i]), own.type);
                wholes[i] = is_marked ? no_whole : +values[i];
            }
        }
    });
}

void FieldInputs::load(Index field, std::string_view* texts) const {
    const MissingValues& missing = missing_.of(source_.layout().fields[field]);
    for (const std::string& text : place_of(field).cells->texts()) {
        *texts++ = missing.has(text) ? std::string_view()
                   : is_ascii(text)  ? std::string_view(text)
                                     : recomposed_.emplace_back(composed(text));
    }
}

}  // namespace shoal
