#include "io/parquet/arrow_cells.hpp"

#include <arrow/array/util.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>
#include <arrow/util/float16.h>
#include <arrow/visit_array_inline.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <map>

#include "shoal/core/text.hpp"

namespace shoal::pq {
namespace {

/// By Arrow's `TimeUnit`.
constexpr std::array<Index, 4> ticks_per_second{1, 1000, 1'000'000, 1'000'000'000};

template <class Type>
constexpr bool is_date_type =
    arrow::is_date_type<Type>::value || arrow::is_timestamp_type<Type>::value;

/// What `arrow::VisitArrayInline` calls with an array in its own type.
class CellWriter {
public:
    CellWriter(std::span<const Index> positions, Array& out, Index at)
        : positions_(positions), out_(out), at_(at) {}

    template <class Values>
    arrow::Status Visit(const Values& values) {  // NOLINT(readability-identifier-naming)
        using Kind = typename Values::TypeClass;
        if constexpr (std::is_same_v<Kind, arrow::DictionaryType>) {
            std::vector<Index> entries(positions_.size());
            for (std::size_t i = 0; i < entries.size(); ++i) {
                const bool is_gap = positions_[i] < 0 || values.IsNull(positions_[i]);
                entries[i] = is_gap ? -1 : values.GetValueIndex(positions_[i]);
                if (entries[i] >= values.data()->dictionary->length)
                    throw input_error("a code stands for no category");
            }
            store_cells(*arrow::MakeArray(values.data()->dictionary), entries, out_, at_);
        } else if constexpr (std::is_same_v<Kind, arrow::ExtensionType>) {
            store_cells(*values.storage(), positions_, out_, at_);
        } else if constexpr (is_date_type<Kind>) {
            store_dates(values);
        } else if constexpr (arrow::is_decimal_type<Kind>::value) {
            store(values, [&](Index i) { return values.FormatValue(i); });
        } else if constexpr (arrow::has_string_view<Kind>::value) {
            store(values, [&](Index i) { return text_of(values.GetView(i)); });
        } else if constexpr (std::is_same_v<Kind, arrow::HalfFloatType>) {
            store(values, [&](Index i) {
                return arrow::util::Float16::FromBits(values.Value(i)).ToFloat();
            });
        } else if constexpr (requires { +values.Value(0); }) {
            store(values, [&](Index i) { return +values.Value(i); });
        } else {
            store(values, [](Index) { return NAN; });  // Arrow's null type
        }
        return arrow::Status::OK();
    }

private:
    static std::string text_of(std::string_view bytes) {
        if (std::ssize(bytes) > longest_text)
            throw input_error("a text is past the limit of " + format_size(longest_text));
        return std::string(bytes);
    }

    template <class Values>
    void store_dates(const Values& values) {
        const auto instant_at = [&](Index i) {
            Instant instant = Instant::of_ticks(values.Value(i), 1000);
            if constexpr (std::is_same_v<Values, arrow::Date32Array>) {
                instant = {values.Value(i) * seconds_per_day};
            } else if constexpr (std::is_same_v<Values, arrow::TimestampArray>) {
                const auto unit = static_cast<const arrow::TimestampType&>(*values.type()).unit();
                instant = Instant::of_ticks(values.Value(i), ticks_per_second.at(unit));
            }
            if (!instant.is_in_range())
                throw input_error("a time lies outside the years 0 to 9999");
            return instant;
        };
        if (out_.type() == Type::text)
            return store(values, [&](Index i) { return instant_at(i).iso_text(); });
        store(values, [&](Index i) { return instant_at(i).days(); });
    }

    /// `value_at` gives a number or a text.
    template <class ValueAt>
    void store(const arrow::Array& values, ValueAt value_at) {
        const bool has_nulls = values.null_count() > 0;
        const auto fill = [&](auto* out, auto missing, auto convert) {
            for (std::size_t i = 0; i < positions_.size(); ++i) {
                const bool is_gap =
                    positions_[i] < 0 || (has_nulls && values.IsNull(positions_[i]));
                out[at_ + static_cast<Index>(i)] =
                    is_gap ? missing() : convert(value_at(positions_[i]));
            }
        };
        constexpr bool is_text = std::is_same_v<decltype(value_at(0)), std::string>;
        if (out_.type() == Type::text) {
            fill(
                out_.texts().data(), [] { return std::string(); },
                [](auto value) { return fmt::to_string(value); });
        } else if constexpr (is_text) {
            fill(
                out_.data<double>(), [] { return double{NAN}; },
                [](const std::string& text) { return number_in(text).value_or(NAN); });
        } else if (out_.type() == Type::f64) {
            fill(
                out_.data<double>(), [] { return double{NAN}; },
                [](auto value) { return static_cast<double>(value); });
        } else {
            const auto refuse = []() -> Index {
                throw input_error(
                    "a value is missing, although the file's statistics say that none is");
            };
            fill(out_.data<Index>(), refuse, [](auto value) { return static_cast<Index>(value); });
        }
    }

    std::span<const Index> positions_;
    Array& out_;
    Index at_;
};

}  // namespace

std::optional<Field> field_for(const arrow::DataType& type) {
    using Id = arrow::Type;
    static const std::map<Id::type, Type> numbers{
        {Id::BOOL, Type::u8},     {Id::INT8, Type::i8},        {Id::UINT8, Type::u8},
        {Id::INT16, Type::i16},   {Id::UINT16, Type::u16},     {Id::INT32, Type::i32},
        {Id::UINT32, Type::u32},  {Id::INT64, Type::i64},      {Id::UINT64, Type::u64},
        {Id::FLOAT, Type::f32},   {Id::HALF_FLOAT, Type::f32}, {Id::DOUBLE, Type::f64},
        {Id::NA, Type::f64},      {Id::TIME32, Type::i32},     {Id::TIME64, Type::i64},
        {Id::DURATION, Type::i64}};
    const Id::type id = type.id();
    if (id == Id::DICTIONARY)
        return field_for(*static_cast<const arrow::DictionaryType&>(type).value_type());
    if (id == Id::EXTENSION)
        return field_for(*static_cast<const arrow::ExtensionType&>(type).storage_type());
    Field field;
    if (const auto found = numbers.find(id); found != numbers.end()) {
        field.type = found->second;
        field.boolean = id == Id::BOOL;
        field.narrow = field.type == Type::f32 || bytes_of(field.type) <= 2;
        if (arrow::is_time(id) || id == Id::DURATION) field.units = type.ToString();
    } else if (arrow::is_date(id) || id == Id::TIMESTAMP) {
        field.make_date();
    } else if (arrow::is_decimal(id)) {
        constexpr int digits_of_double = 15;
        if (static_cast<const arrow::DecimalType&>(type).precision() > digits_of_double)
            field.type = Type::text;
    } else if (arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id)) {
        field.type = Type::text;
        field.numeric = false;
    } else {
        return std::nullopt;
    }
    return field;
}

void store_cells(const arrow::Array& values, std::span<const Index> positions, Array& out,
                 Index at) {
    CellWriter writer(positions, out, at);
    if (const arrow::Status status = arrow::VisitArrayInline(values, &writer); !status.ok())
        throw input_error(status.message());
}

}  // namespace shoal::pq
