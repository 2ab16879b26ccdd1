#include "io/hdf5/coding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace shoal::h5 {
namespace {

template <class T>
T load_cell(const std::byte* cell, bool swapped = false) {
    std::array<std::byte, sizeof(T)> bytes{};
    std::memcpy(bytes.data(), cell, sizeof(T));
    if (swapped) std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
}

float from_float16(std::uint16_t bits) {
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t rest = (bits & 0x7FFFU) << 13U;
    if (rest >= 0x0F800000U) return std::bit_cast<float>(sign | rest | 0x7F800000U);  // not finite
    // The product corrects the exponent's bias, and makes subnormal numbers normal.
    return std::bit_cast<float>(sign | rest) * 0x1p112F;
}

template <class Stored>
bool is_missing_value(const Coding& coding, Stored value) {
    const auto number = static_cast<double>(value);
    if (number < coding.least_valid || number > coding.most_valid) return true;
    if constexpr (std::is_integral_v<Stored>) {
        return std::ranges::count(coding.missing_integers, static_cast<Index>(value)) > 0;
    } else {
        return std::ranges::count(coding.missing_reals, number) > 0;
    }
}

/// Calls `use` with a function that loads one number. Each is a type of its own, so that the loops
/// around it have no branches.
template <class Use>
void visit_loader(const Coding& coding, Use use) {
    if (coding.stored == Type::f32 && coding.size == 2) {
        return use([swapped = coding.swapped](const std::byte* cell) {
            return from_float16(load_cell<std::uint16_t>(cell, swapped));
        });
    }
    visit_type(coding.stored, [&](auto zero) {
        use([swapped = coding.swapped](const std::byte* cell) {
            return load_cell<decltype(zero)>(cell, swapped);
        });
    });
}

template <class T, class Convert>
void convert_cells(const Cells& cells, Index size, T* out, Index stride, Convert convert) {
    for (Index i = 0; i < cells.rows; ++i) {
        const std::byte* row = cells.first + i * cells.row_bytes;
        for (Index j = 0; j < cells.columns; ++j) {
            out[i * stride + j] = static_cast<T>(convert(row + j * size));
        }
    }
}

}  // namespace

Field Coding::field() const {
    Field field;
    field.numeric = stored != Type::text && !levels;
    field.boolean = boolean;
    field.narrow = narrow && field.numeric;
    field.type = field.numeric ? stored : Type::text;
    if (!field.numeric) return field;
    field.units = units;
    if (is_scaled()) field.type = Type::f64;
    if (has_gaps()) field.allow_gaps();
    if (time) field.make_date();
    return field;
}

bool Coding::has_gaps() const {
    return masked || !missing_integers.empty() || !missing_reals.empty() ||
           std::isfinite(least_valid) || std::isfinite(most_valid);
}

bool Coding::is_missing_integer(Index value) const {
    return stored == Type::u64 ? is_missing_value(*this, static_cast<std::uint64_t>(value))
                               : is_missing_value(*this, value);
}

bool Coding::is_native(Type type) const {
    return stored == type && size == bytes_of(type) && !swapped && !is_scaled() && !has_gaps() &&
           !time;
}

template <class T>
void Coding::decode_reals(const Cells& cells, T* out, Index stride) const {
    visit_loader(*this, [&](auto load) {
        if (!is_scaled() && !has_gaps()) return convert_cells(cells, size, out, stride, load);
        convert_cells(cells, size, out, stride, [&](const std::byte* cell) {
            const auto value = load(cell);
            if (is_missing_value(*this, value)) return std::numeric_limits<double>::quiet_NaN();
            return static_cast<double>(value) * scale + offset;
        });
    });
}

template void Coding::decode_reals(const Cells&, float*, Index) const;
template void Coding::decode_reals(const Cells&, double*, Index) const;

Index Coding::integer_at(const std::byte* cell) const {
    return visit_type(stored, [&](auto zero) {
        return static_cast<Index>(load_cell<decltype(zero)>(cell, swapped));
    });
}

std::optional<Instant> Coding::instant_at(const std::byte* cell) const {
    double steps = 0;
    decode_reals({cell, 1}, &steps, 1);
    if (!time || std::isnan(steps)) return std::nullopt;
    const bool is_exact = !is_real(stored) && !is_scaled() && steps < 0x1p63;
    if (const auto instant = is_exact ? time->instant(integer_at(cell)) : time->instant(steps))
        return instant;
    throw input_error(fmt::format("the time {} lies outside the years 0 to 9999", steps));
}

std::string Coding::text_at(const std::byte* cell) const {
    if (time) {
        const std::optional<Instant> instant = instant_at(cell);
        return instant ? instant->iso_text() : "";
    }
    if (variable) {
        const char* text = load_cell<const char*>(cell);
        return text == nullptr || text == missing_text ? "" : text;
    }
    if (stored == Type::text) {
        const auto* first = static_cast<const char*>(static_cast<const void*>(cell));
        std::string text(first, strnlen(first, size));
        if (space_padded) text.erase(text.find_last_not_of(' ') + 1);
        return text == missing_text ? "" : text;
    }
    if (is_real(stored) || is_scaled()) {
        double value = 0;
        decode_reals({cell, 1}, &value, 1);
        return std::isnan(value) ? "" : fmt::format("{}", value);
    }
    const Index value = integer_at(cell);
    if (is_missing_integer(value)) return "";
    if (levels && levels->contains(value)) return levels->at(value);
    if (levels) throw input_error(fmt::format("the code {} stands for no category", value));
    return stored == Type::u64 ? std::to_string(static_cast<std::uint64_t>(value))
                               : std::to_string(value);
}

}  // namespace shoal::h5
